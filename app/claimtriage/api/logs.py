"""JSON log lines on standard error. They hold routes and counts, never a path, an id or a claim's values."""

import logging
import traceback
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json

FIELDS = ("method", "route", "status", "decisions", "ms", "cause")
FAILURES_A_SECOND = 20


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "process": record.process,
            "event": record.getMessage(),
        }
        line |= {name: record.__dict__[name] for name in FIELDS if name in record.__dict__}
        if record.exc_info and record.exc_info[0]:  # without the exception's message, which may quote a claim
            line |= {"error": record.exc_info[0].__name__, "trace": traceback.format_tb(record.exc_info[2])}
        return to_json(line).decode()


class Flood(logging.Filter):
    """An outage or an overload refuses thousands of requests a second. Their lines would slow it, and fill the disk."""

    _second = _lines = 0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno < logging.ERROR and record.__dict__.get("status") != 503:
            return True
        if (second := int(record.created)) != self._second:
            self._second, self._lines = second, 0
        self._lines += 1
        return self._lines <= FAILURES_A_SECOND


CONFIG = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": f"{__name__}.JsonFormatter"}},
    "filters": {"flood": {"()": f"{__name__}.Flood"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json", "filters": ["flood"]}},
    "root": {"handlers": ["stderr"], "level": "INFO"},
}

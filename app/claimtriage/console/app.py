"""The console as an application of its own."""

from fastapi import FastAPI


def add_console(app: FastAPI) -> None:
    """Mount the pages at /console."""

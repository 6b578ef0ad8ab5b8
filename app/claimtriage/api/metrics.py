"""Prometheus metrics. With several workers, they are summed through files in PROMETHEUS_MULTIPROC_DIR."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from claimtriage.service.monitoring.gauges import Gauge

SECONDS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5)


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        requests = Histogram(
            "request_seconds", "Time to answer.", ["route", "status"], "claimtriage", registry=registry, buckets=SECONDS
        )
        self.request = cache(requests.labels)
        decisions = Counter(
            "decisions", "Decisions recorded, retries aside.", ["decision", "basis"], "claimtriage", registry=registry
        )
        self._decisions = cache(decisions.labels)

    def scored(self, counts: Mapping[tuple[str, str], int]) -> None:
        for labels, count in counts.items():
            self._decisions(*labels).inc(count)

    def render(self, gauges: Iterable[Gauge]) -> bytes:
        """The gauges are kept in no file, so that one which is no longer known is no longer shown."""
        registry = CollectorRegistry()
        if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(self._registry)
        registry.register(_Gauges(gauges))
        return generate_latest(registry)


@dataclass(eq=False)
class _Gauges(Collector):
    gauges: Iterable[Gauge]

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for name, text, labels, values in self.gauges:
            family = GaugeMetricFamily(f"claimtriage_{name}", text, labels=labels)
            for labelled, value in values.items():
                if value is not None:
                    family.add_metric(labelled, value)
            yield family

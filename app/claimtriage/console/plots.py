"""Where things go on the overview's charts. Places are percentages, so that a chart's text keeps its size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from claimtriage.training.charts import Axis

TOP, BOTTOM = 5, 88  # the edges of the plot
MOST_LABELS = 5  # along the bottom: as many as a phone has room for
BAR_WIDTH = 0.7  # of a step, shared among the series


@dataclass(frozen=True)
class Series:
    name: str
    values: Sequence[float | None]
    ranges: Sequence[tuple[float, float] | None] = ()


@dataclass(frozen=True)
class Plot:
    labels: Sequence[str]
    series: Sequence[Series]
    spell: Callable[[float], str]
    bars: bool = False
    least: float = 0.0  # that the axis reaches, so that small counts get whole steps

    @cached_property
    def values(self) -> list[float]:
        ends = [span[1] for one in self.series for span in one.ranges if span]
        return ends + [value for one in self.series for value in one.values if value is not None]

    @cached_property
    def axis(self) -> Axis:
        return Axis.around("", [self.least, *self.values], self.spell)

    @property
    def width(self) -> float:
        """Of one bar."""
        return round(min(100 * BAR_WIDTH / len(self.labels), 16) / len(self.series), 2)

    @property
    def labelled(self) -> range:
        every = -(-len(self.labels) // MOST_LABELS)
        return range(every // 2, len(self.labels), every)

    def x(self, step: int, series: int | None = None) -> float:
        """The middle of a step, or the left edge of one series' bar in it."""
        offset = 0 if series is None else (series - len(self.series) / 2) * self.width
        return round(100 * (step + 0.5) / len(self.labels) + offset, 2)

    def y(self, value: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * self.axis.share(value), 2)

"""Seeded synthetic claim tables of many shapes, each with a known true fraud probability.

Training defaults are chosen on these, so that the public test sets stay unseen.
"""

import calendar
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from scipy.optimize import brentq
from scipy.special import expit

LATER_ROWS = 20_000
FIRST_DAY = np.datetime64("2022-01-01")


@dataclass(frozen=True)
class Benchmark:
    train: pl.DataFrame
    later: pl.DataFrame
    later_probability: np.ndarray
    spec: str


class Drawing:
    """A table being drawn: two years of training rows, then a later year. Each method adds a column."""

    def __init__(self, seed: int, train_rows: int, time: str | None = "reported", later_rows: int = LATER_ROWS) -> None:
        self.rng = np.random.default_rng(seed)
        self.train_rows, self.rows, self.time = train_rows, train_rows + later_rows, time
        self.day = np.sort(np.r_[self.rng.integers(730, size=train_rows), self.rng.integers(730, 1095, later_rows)])
        self.columns: dict[str, pl.Series] = {}
        self.add("claim_id", np.char.add("C", np.arange(100_000, 100_000 + self.rows).astype(str)))
        if time:
            self.add(time, 2022 + self.day // 365 if time == "year" else FIRST_DAY + self.day)

    def add(self, name: str, values: np.ndarray, blank: Any = 0.0) -> np.ndarray:
        """`blank` is the chance of an empty cell: one for all rows, or one for each."""
        self.columns[name] = pl.Series(values).scatter(np.flatnonzero(self.chance(blank)), None)
        return values

    def chance(self, probability: Any) -> np.ndarray:
        return self.rng.random(self.rows) < probability

    def normal(self, like: np.ndarray | float = 0.0, correlation: float = 0.0) -> np.ndarray:
        return correlation * like + np.sqrt(1 - correlation**2) * self.rng.normal(size=self.rows)

    def levels(self, count: int, skew: float = 0.8) -> np.ndarray:
        """Level numbers, 0 the most common."""
        weights = 1 / np.arange(1, count + 1) ** skew
        return self.rng.choice(count, self.rows, p=weights / weights.sum())

    def effects(self, levels: np.ndarray, sigma: float) -> np.ndarray:
        return self.rng.normal(0, sigma, levels.max() + 1)[levels]

    def category(self, name: str, count: int, skew: float = 0.8, blank: float = 0.0) -> np.ndarray:
        levels = self.levels(count, skew)
        # Shuffled names, so that their alphabetical order says nothing.
        self.add(name, np.char.add(f"{name} ", self.rng.permutation(count).astype(str))[levels], blank)
        return levels

    def number(self, name: str, median: float, like: np.ndarray | None = None, blank: float = 0.0) -> np.ndarray:
        """A skewed whole number. Returns the standard normal behind it."""
        z = self.normal() if like is None else self.normal(like, 0.8)
        self.add(name, np.round(median * np.exp(0.5 * z)).astype(int), blank)
        return z

    def ranges(self, name: str, z: np.ndarray, edges: list[int]) -> np.ndarray:
        """`z` cut into ranges written as text, such as "3 to 4"."""
        names = [f"{low + 1} to {high}" for low, high in zip([0, *edges], edges, strict=False)]
        levels = np.digitize(z, np.linspace(-1.3, 1.3, len(edges)))
        self.add(name, np.array([*names, f"more than {edges[-1]}"])[levels])
        return levels

    def date(self, name: str, days_before: np.ndarray, blank: Any = 0.0) -> np.ndarray:
        self.add(name, FIRST_DAY + self.day - days_before.astype(int), blank)
        return days_before.astype(int)

    def amount(self, median: float) -> np.ndarray:
        """The amount, and two redundant fields that follow it."""
        z = self.normal()
        amount = self.add("amount", np.round(median * np.exp(0.9 * z), 2))
        self.add("parts_cost", np.round(amount * self.rng.beta(6, 4, self.rows), 2), blank=0.1)
        self.number("reserve", median, like=z)
        return z

    def noise(self, count: int) -> None:
        """Fields that say nothing about fraud, some correlated with each other."""
        shared = self.normal()
        kinds: list[Callable[[str], np.ndarray]] = [
            lambda name: self.category(name, int(self.rng.integers(2, 6))),
            lambda name: self.number(name, 40, like=shared),
            lambda name: self.category(name, int(self.rng.integers(6, 30)), blank=0.05),
            lambda name: self.number(name, 900, blank=0.2),
            lambda name: self.add(name, np.where(self.chance(self.rng.uniform(0.03, 0.5)), "yes", "no")),
        ]
        for index in range(count):
            kinds[index % len(kinds)](f"field_{index + 1}")

    def paperwork(self) -> None:
        """More noise, of the kinds that tempt a model to memorise."""
        self.add("insured_postcode", self.rng.integers(10_000, 99_999, self.rows), blank=0.02)
        self.date("last_renewal", self.rng.integers(365, size=self.rows))

    def finish(self, log_odds: np.ndarray, *, rate: float, cost: int, entities: Sequence[str] = ()) -> Benchmark:
        """Draw the labels, with the intercept that gives the training rows this fraud rate."""
        cut = self.train_rows
        probability = expit(log_odds + brentq(lambda shift: expit(log_odds[:cut] + shift).mean() - rate, -40, 40))
        self.add("fraud", self.chance(probability).astype(int))
        table, has_amount = pl.DataFrame(self.columns), "amount" in self.columns
        spec = ["[columns]", 'label = "fraud"', 'id = "claim_id"']
        spec += [f'time = "{self.time}"'] if self.time else []
        spec += ['amount = "amount"'] if has_amount else []
        spec += [f"entities = {list(entities)}"] if entities else []
        spec += ["", "[costs]", f"investigation = {cost}"]
        spec += [] if has_amount else ["average_claim = 2500"]
        return Benchmark(table[:cut], table[cut:], probability[cut:], "\n".join(spec) + "\n")


def small(seed: int) -> Benchmark:
    """Few rows; fraud is one common level of a category, or either of two rare levels of another."""
    table = Drawing(seed, 1_000)
    suspect = (table.category("severity", 4, skew=0.3) == 1) | np.isin(table.category("hobby", 20, skew=0.2), [11, 16])
    table.amount(9_000)
    table.paperwork()
    table.noise(26)
    return table.finish(3.7 * suspect, rate=0.25, cost=2_000)


def additive(seed: int) -> Benchmark:
    """A dozen weak effects, and a regional one shared by neighbouring numeric postcodes."""
    table = Drawing(seed, 15_000)
    age = table.number("age", 42)
    numbers = [age, table.number("income", 35_000, like=age, blank=0.1), table.amount(4_000)]
    numbers += [table.number(name, 8) for name in ("vehicle_age", "tenure", "points", "distance")]
    categories = [table.category(name, 2 + index) for index, name in enumerate(("site", "cover", "use", "job", "body"))]
    place = table.levels(300, skew=0.4)
    table.add("postcode", (10_000 + 7_000 * (place % 12) + place // 12).astype(int), blank=0.01)
    log_odds = np.array([-0.2, -0.1, 0.2, 0.25, -0.25, 0.25, 0.15]) @ np.array(numbers)
    log_odds += sum(table.effects(levels, 0.27) for levels in categories)
    table.noise(10)
    return table.finish(log_odds + table.effects(place % 12, 0.4) + table.effects(place, 0.15), rate=0.15, cost=900)


def categorical(seed: int) -> Benchmark:
    """Two years of categories alone: few matter, and each year has its own bad months."""
    table = Drawing(seed, 11_000, time="year")
    month = table.day % 365 * 12 // 365
    table.add("month", np.array(calendar.month_abbr[1:])[month])
    at_fault, cover = table.category("fault", 2, skew=1.3) == 0, table.category("cover", 3, skew=0.2)
    table.add("product", np.char.add(np.array(["A", "B", "C"])[cover], table.levels(3).astype(str)))
    moved = table.ranges("months_at_address", table.normal(), [2, 4, 12, 48]) == 0
    wealth = table.normal()
    for index in range(8):
        table.ranges(f"band_{index + 1}", table.normal(wealth, 0.6), [2, 4, 7, 15, 30][: 2 + index % 4])
    for index, count in enumerate([2, 2, 2, 3, 4, 5, 5, 7, 7, 12, 16, 19, 2, 3]):
        table.category(f"field_{index + 1}", count)
    log_odds = 0.6 * at_fault + 2.0 * (at_fault & (cover < 2)) + 0.4 * (cover == 0) + moved * (0.5 + 1.5 * ~at_fault)
    return table.finish(log_odds + table.effects(table.day // 365 * 12 + month, 0.5), rate=0.06, cost=200)


def interactions(seed: int) -> Benchmark:
    """Fraud lies in corners, where two or three conditions hold at once."""
    table = Drawing(seed, 8_000)
    amount, age, tenure = table.amount(3_000), table.number("age", 40), table.number("tenure", 30)
    mileage, value = table.number("mileage", 60_000, blank=0.05), table.number("value", 14_000, like=amount)
    cause, garage = table.category("cause", 6), table.category("repairer", 3)
    corners = [
        (amount > 0.5) & (tenure < -0.6),
        (age < -0.5) & (cause == 1),
        (mileage > 0.6) & (value < 0) & (garage != 0),
        (amount - value > 0.6) & (cause == 0),
        ((age > 0) ^ (mileage > 0)) & (cause == 3),
    ]
    table.paperwork()
    table.noise(14)
    return table.finish(np.array([2.6, 2.8, 2.8, 2.4, 2.2]) @ np.array(corners), rate=0.09, cost=500)


def rare(seed: int) -> Benchmark:
    """About 140 frauds among 20,000 claims."""
    table = Drawing(seed, 20_000)
    amount, earlier, tenure = table.amount(6_000), table.number("earlier_claims", 2), table.number("tenure", 50)
    cause, abroad = table.category("cause", 9), table.category("country", 5, skew=2) > 1
    table.paperwork()
    table.noise(18)
    log_odds = 0.5 * amount + 0.8 * earlier + 1.5 * (tenure < -1) + 1.3 * abroad + 1.4 * np.isin(cause, [2, 6])
    return table.finish(log_odds, rate=0.007, cost=200)


def codes(seed: int) -> Benchmark:
    """Hundreds of garages, a few crooked, and text postcodes of which only the first letters matter."""
    table = Drawing(seed, 12_000)
    garage, agent = table.category("garage", 600, skew=0.7), table.category("agent", 150, blank=0.05)
    table.category("handler", 250)
    letters = np.array([first + second for first in "BCDLMNS" for second in "AEHLNRT"])
    area = table.levels(40, skew=0.5)
    district, unit = table.rng.integers(1, 20, table.rows), table.rng.choice(letters, table.rows)
    parts = zip(table.rng.permutation(letters)[area], district, table.levels(9), unit, strict=True)
    table.add("postcode", np.array(["{}{} {}{}".format(*part) for part in parts]), blank=0.02)
    log_odds = 2.2 * (table.effects(garage, 1) > 1.3) + table.effects(agent, 0.4) + table.effects(area, 0.7)
    log_odds += 0.3 * table.amount(2_500) - 0.4 * table.number("tenure", 30)
    table.noise(12)
    return table.finish(log_odds, rate=0.07, cost=350)


def dates(seed: int) -> Benchmark:
    """The signal is in the gaps between dates and in what was left blank, while fraud grows more common."""
    table = Drawing(seed, 6_000)
    delay = table.date("incident", np.exp(1.5 + table.normal()))
    covered = table.date("policy_start", delay + table.rng.exponential(500, table.rows)) - delay
    table.date("birth", 365 * table.rng.uniform(20, 80, table.rows))
    no_police, no_witness = table.chance(0.25), table.chance(0.5)
    table.date("police_report", delay * table.rng.random(table.rows), blank=no_police)
    table.add("witness_age", table.rng.integers(18, 80, table.rows), blank=no_witness)
    log_odds = 2.4 * np.exp(-covered / 60) + 1.3 * (delay > 14) + no_police * (0.7 + 0.7 * no_witness)
    log_odds += 0.2 * table.amount(3_500) + 0.3 * table.day / 365
    table.paperwork()
    table.noise(10)
    return table.finish(log_odds, rate=0.08, cost=600)


def smooth(seed: int) -> Benchmark:
    """No time column; curved effects, and one region where fraud is all but certain."""
    table = Drawing(seed, 3_000, time=None)
    amount, age, stay = table.amount(1_800), table.number("age", 45), table.number("hours_in_care", 60)
    distance, items = table.number("distance", 80, blank=0.03), table.number("items", 25, like=amount)
    log_odds = 0.6 * np.minimum(age**2, 5) + 1.2 * np.sin(2 * stay) + 0.8 * np.tanh(distance * amount)
    table.noise(12)
    return table.finish(log_odds + 9 * expit(10 * (amount - items - 1.05)), rate=0.12, cost=400)


SHAPES: dict[str, Callable[[int], Benchmark]] = {
    shape.__name__: shape for shape in (small, additive, categorical, interactions, rare, codes, dates, smooth)
}

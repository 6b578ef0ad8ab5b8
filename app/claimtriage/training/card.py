"""The model card: one HTML page from a version's files. The report is read as plain JSON, so no learner is imported."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from pydantic_core import from_json

from claimtriage.model import bundle
from claimtriage.model.model import Model
from claimtriage.training import charts
from claimtriage.training.charts import Axis, Chart, Point, compact, percent

COMPARED = {"flagged": "flag rate", "false_positive": "false-positive rate", "false_negative": "false-negative rate"}
NOTHING = "\N{EN DASH}"

Json = Mapping[str, Any]


def render_card(version: int, model: Model, files: bundle.Files, trained_at: datetime | None = None) -> str:
    report = from_json(files[bundle.REPORT])
    pages = Environment(
        loader=PackageLoader("claimtriage.training", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.filters |= {"figure": _figure, "share": lambda share: _figure(share, ".1%"), "odds": _odds}
    pages.globals["box"] = charts
    return pages.get_template("card.html").render(
        report,
        version=version,
        trained_at=trained_at,
        challenge=report.get("challenge"),
        model=model,
        spec=model.schema.spec,
        manifest=from_json(files[bundle.MANIFEST]),
        charts=_charts(report["worth"], report["findings"]),
        gaps={name: _gaps(groups) for name, groups in report["findings"]["groups"].items()},
        # Its last column is the fraud score, which is no input.
        second_look=[model.inputs[column].name for column in model.false_alarm.columns if column < len(model.inputs)],
    )


def _figure(number: float | None, form: str = ",.0f") -> str:
    return NOTHING if number is None else format(number, f"z{form}").replace("-", "\N{MINUS SIGN}")


def _odds(log_odds: float | None) -> str:
    if log_odds is None:
        return NOTHING
    factor = math.exp(min(log_odds, 20))
    return "\N{MULTIPLICATION SIGN}" + format(factor, ",.0f" if factor >= 10 else ".2f" if factor >= 0.01 else ".1g")


def _gaps(groups: Sequence[Json]) -> list[tuple[str, Json, Json, str]]:
    """For each rate, the two groups whose intervals lie furthest apart, where any do."""
    gaps = []
    for key, name in COMPARED.items():
        if rated := [group for group in groups if group[key]]:
            higher, lower = max(rated, key=lambda g: g[key]["low"]), min(rated, key=lambda g: g[key]["high"])
            if higher[key]["low"] > lower[key]["high"]:
                gaps.append((name, higher, lower, key))
    return gaps


def _charts(worth: Json, findings: Json) -> dict[str, Chart]:
    cuts, savings, threshold = findings["by_threshold"], worth["savings"], findings["threshold"]
    flat = [(cut["at"], cut["savings"]) for cut in cuts]
    scaled = [(math.log2(cut["at"]), cut["savings"]) for cut in findings["by_multiple"]]
    across = Axis.around("Threshold on the fraud probability", [at for at, _ in flat], percent)
    up = _savings_axis([savings, *(saved for _, saved in flat + scaled)])
    drawn = {"precision": _precision(worth, cuts), "calibration": _calibration(worth["calibration"])}
    if threshold:
        return drawn | {"threshold": Chart(across, up, flat, policy=(threshold, savings))}
    multiples = Axis("Multiple of each claim's own threshold", {-4: "1/16", -2: "1/4", 0: "1", 2: "4", 4: "16"})
    return drawn | {
        "multiple": Chart(multiples, up, scaled, policy=(0, savings)),
        "threshold": Chart(across, up, flat, guide=[(end, savings) for end in (0, max(across.ticks))]),
    }


def _savings_axis(savings: list[float]) -> Axis:
    """Investigating everything can lose so much that it would flatten the rest, so deep losses run off the chart."""
    best = max(savings)
    return Axis.around("Savings", [best, max(min(savings), -best / 2) if best > 0 else min(savings)], compact)


def _precision(worth: Json, cuts: Sequence[Json]) -> Chart:
    line = [(cut["recall"], cut["precision"]) for cut in cuts if cut["precision"] is not None]
    found, alerts = worth["frauds_found"], worth["investigated"]
    policy: Point | None = (found / worth["frauds"], found / alerts) if alerts else None
    up = Axis.around("Precision: alerts that are fraud", [y for _, y in (*line, policy or (0, 0))], percent)
    chance = [(end, worth["fraud_rate"]) for end in (0, 1)]
    return Chart(Axis.around("Recall: frauds that are flagged", [1], percent), up, line, chance, policy)


def _calibration(bands: Sequence[Json]) -> Chart:
    line = [(band["predicted"], band["observed"]) for band in bands]
    across, up = (Axis.around(f"{t} fraud rate", [*map(max, line)], percent) for t in ("Predicted", "Observed"))
    return Chart(across, up, line, [(end, end) for end in (0, max(up.ticks))], dotted=True)

"""Fields that all but give the label away. Such a field is usually filled in after the decision."""

from collections.abc import Collection, Sequence

import numpy as np
import polars as pl
from scipy.stats import rankdata
from sklearn.metrics import roc_auc_score

from claimtriage.arrays import Flags, Floats
from claimtriage.claims.claim_table import ClaimTable
from claimtriage.claims.columns import commonest
from claimtriage.claims.values import DAY, Kind
from claimtriage.features.inputs import Input, Number
from claimtriage.model.learners.examples import Examples
from claimtriage.training.names import AFTERWARDS, matching

GIVES_AWAY = 0.97  # ROC-AUC of one field
GIVES_AWAY_BY_BLANKS = 0.9
TOO_GOOD = 0.98  # ROC-AUC of the whole model
BINS = 50


def find_leaks(table: ClaimTable, inputs: Sequence[Input], examples: Examples) -> dict[str, str]:
    """Each suspect field with the cause, but for those that the spec vouches for. `examples` are the table's rows."""
    roles, fraud = table.spec.columns, examples.outcomes
    leaks: dict[str, str] = {}
    by_amount = _separation(table.amounts, fraud)
    for source, values in zip(inputs, examples.rows.T, strict=True):
        if source.field in (roles.amount, roles.time, *roles.keep, *leaks):
            continue
        cells = table.values.get_column(source.field, default=None)
        if cells is not None and _blanks_tell(cells.is_null().to_numpy(), fraud):
            leaks[source.field] = "whether it is filled in all but gives the label away"
        elif (auc := _separation(values, fraud, is_category=bool(source.levels))) >= GIVES_AWAY:
            leaks[source.field] = f"alone it all but gives the label away (ROC-AUC {auc:.3f})"
        elif isinstance(source, Number) and roles.amount:
            with np.errstate(all="ignore"):
                auc = _separation(values / table.amounts, fraud)
            if auc >= max(GIVES_AWAY, (1 + by_amount) / 2):
                leaks[source.field] = f"against {roles.amount} it all but gives the label away (ROC-AUC {auc:.3f})"
        if cells is not None and source.field not in leaks and _a_value_tells(cells, fraud):
            leaks[source.field] = "one of its values marks many of the frauds and almost nothing else"
    return leaks


def find_cautions(table: ClaimTable, left_out: Collection[str], roc_auc: float | None) -> list[str]:
    """Signs of a leak that only the table's owner can judge."""
    roles, cautions = table.spec.columns, []
    dates = [c.name for c in table.columns if c.kind is Kind.DATE and table.spec.may_be_input(c.name)]
    for name in dates if table.dated else ():
        days = (table.values[name].to_numpy() - table.times) / DAY
        days = days[np.isfinite(days)]
        if name not in (*left_out, *roles.keep) and len(days) and (days >= 1).mean() >= 0.9:
            cautions.append(
                f"{name} is nearly always later than {roles.time}, typically by {np.median(days):,.0f} day(s). "
                "If it is not known when a claim arrives, list it under ignore; if it is, under keep."
            )
    if roc_auc is not None and roc_auc > TOO_GOOD:
        cautions.append(
            f"A ROC-AUC above {TOO_GOOD} is rare in fraud. Check that every field used is known when a claim arrives."
        )
    return cautions


def find_serial_numbers(table: ClaimTable) -> dict[str, str]:
    """Columns that number the claims. They track when and where a claim came from, which no later claim shares."""
    roles, found = table.spec.columns, {}
    for column in table.columns:
        values = table.values[column.name].drop_nulls()
        exempt = column.name in (roles.amount, roles.time, *roles.keep) or not table.spec.may_be_input(column.name)
        if exempt or column.kind is Kind.DATE or len(values) < 50:
            continue
        if column.kind is Kind.CATEGORY:  # such as "CLM-00123"
            values = values.str.extract(r"^\D*([0-9]{1,15})$").cast(pl.Float64)
        if values.n_unique() < 0.99 * len(values):
            continue
        numbers = values.drop_nulls().to_numpy()
        dense = np.median(np.diff(np.sort(numbers))) <= 1
        rising = np.corrcoef(rankdata(numbers), np.arange(len(numbers)))[0, 1] > 0.95
        if (numbers % 1 == 0).all() and (dense or rising):
            found[column.name] = "it looks like a serial number, which can track the label only among past claims"
    return found


def _blanks_tell(blank: np.ndarray, fraud: Floats) -> bool:
    for side in (blank, ~blank):
        caught, wrongly = side[fraud == 1].mean(), side[fraud == 0].mean()
        if _only_for_frauds(side, fraud) or (1 + caught - wrongly) / 2 >= GIVES_AWAY_BY_BLANKS:
            return True
    return False


def _a_value_tells(values: pl.Series, fraud: Floats) -> bool:
    """An honest rule can be as strong, so this tries only a quantity's zero and columns named like an outcome."""
    if matching(AFTERWARDS, [values.name]):
        suspects = commonest(values.filter(fraud == 1))["value"][:3].to_list()
    else:
        suspects = [0.0] if values.dtype.is_float() and values.n_unique() > 3 else []
    return any(_only_for_frauds(values.eq_missing(value).to_numpy(), fraud) for value in suspects)


def _only_for_frauds(marked: Flags, fraud: Floats) -> bool:
    return bool(marked[fraud == 1].mean() >= 0.3 and fraud[marked].mean() >= 0.98 and marked[fraud == 0].mean() < 0.02)


def _separation(values: Floats, fraud: Floats, *, is_category: bool = False) -> float:
    """How well one input ranks the frauds: by its order, or by each bin's fraud rate among the other claims."""
    ranks = rankdata(np.nan_to_num(values, nan=-np.inf), method="min")
    bins = np.unique(ranks if is_category else ranks * BINS // len(ranks) + ~np.isnan(values), return_inverse=True)[1]
    part, rates = np.random.default_rng(0).integers(5, size=len(bins)), np.zeros(len(bins))
    for judged in (part == number for number in range(5)):
        frauds, claims = (np.bincount(bins, weights * ~judged) for weights in (fraud, 1))
        rates[judged] = ((frauds + fraud.mean()) / (claims + 1))[bins[judged]]
    in_order = 0.5 if is_category else roc_auc_score(fraud, ranks)
    return float(max(roc_auc_score(fraud, rates), in_order, 1 - in_order))

"""Synthetic household claims. No default and no fast path was chosen on this shape."""

import numpy as np

from benchmarks.tables import Benchmark, Drawing

SEED = 7_919


def household(train_rows: int, later_rows: int, *, history: bool) -> Benchmark:
    """With `history`, claims name their policyholder and builder, and a few builders turn crooked for a spell.

    The fields and their effects are the same at every size, so a model trained at one size fits them all.
    """
    table = Drawing(SEED, train_rows, later_rows=later_rows)
    amount, tenure, rooms = table.amount(2_200), table.number("months_insured", 60), table.number("rooms", 5)
    peril, home = table.levels(8), table.levels(5)
    table.add("peril", np.array(["water", "storm", "theft", "accident", "fire", "loss", "frost", "subsidence"])[peril])
    table.add("home", np.array(["terrace", "flat", "semi-detached", "detached", "bungalow"])[home], blank=0.02)
    delay = table.date("incident", np.exp(1.2 + table.normal()))
    no_receipt = table.add("receipt", np.where(table.chance(0.3), "no", "yes")) == "no"
    for index, choices in enumerate([2, 3, 4, 6, 9, 12, 20]):
        table.add(f"answer_{index + 1}", np.char.add("option ", table.levels(choices).astype(str)))
    for index in range(6):
        table.number(f"figure_{index + 1}", 30 * 3**index, blank=0.04 * index)
    log_odds = 0.5 * amount - 0.4 * rooms + 1.4 * (tenure < -1) + 1.2 * (delay > 10) + 0.6 * (home == 1)
    log_odds += 1.8 * (no_receipt & np.isin(peril, [2, 5]))
    if not history:
        return table.finish(log_odds, rate=0.07, cost=300)
    builder = table.levels(table.rows // 80 + 1, skew=0.6)
    table.add("builder", np.char.add("B", builder.astype(str)))
    table.add("policyholder", np.char.add("H", table.levels(table.rows // 5, skew=0.2).astype(str)))
    crooked = table.effects(builder * 8 + table.day // 150, 1) > 1.3
    return table.finish(log_odds + 3 * crooked, rate=0.07, cost=300, entities=["builder", "policyholder"])

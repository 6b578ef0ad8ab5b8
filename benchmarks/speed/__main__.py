"""Time every interface on a small synthetic input and on one ten times larger, and print a Markdown table.

Parts: start, files, sqlite, postgresql, train and retrain; and, only when it is named, pandas, which scores a million
claims beside pandas with shap. postgresql makes and drops its own databases on the server that
CLAIMTRIAGE_TEST_POSTGRES_URL names.
"""

import argparse
import os
import sys

from benchmarks.speed.meter import Figure
from benchmarks.speed.parts import PARTS, Size
from benchmarks.speed.sites import POSTGRES_URL

HEADER = """\
| | small input | small | ten times larger | ratio | CPU, larger | peak memory, larger |
| --- | ---: | ---: | ---: | ---: | ---: | ---: |"""


def row(small: Figure, large: Figure) -> str:
    figures = (f"{one.value:{',.0f' if one.value >= 100 else '.3g'}} {one.unit}" for one in (small, large))
    costs = f"{large.cost.cpu:.1f} s", f"{large.cost.memory / 1e6:,.0f} MB"
    return f"| {' | '.join([small.title, small.size, *figures, f'{large.value / small.value:.1f}', *costs])} |"


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the size of every input")
    arguments = parser.parse_args()
    names = arguments.parts or [name for name in PARTS if name != "pandas"]
    if unknown := [name for name in names if name not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    if "postgresql" in names and not os.environ.get(POSTGRES_URL):
        lacking = f"set {POSTGRES_URL} to a role that may create databases"
        if arguments.parts:
            parser.error(lacking)
        print(f"PostgreSQL is left out: {lacking}.", file=sys.stderr)
        names.remove("postgresql")
    print(HEADER, flush=True)
    for name in names:
        small, large = (list(PARTS[name](Size(arguments.scale, step))) for step in (1, 10))
        print("\n".join(map(row, small, large)), flush=True)


if __name__ == "__main__":
    main()

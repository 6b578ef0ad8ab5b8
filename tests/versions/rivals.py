"""A second synthetic model, and ways to put a version at a disadvantage."""

from dataclasses import replace
from datetime import UTC, datetime

import polars as pl

from claimtriage.decision.policy import POLICY
from claimtriage.model.bundle import MODEL
from claimtriage.store import tables, versions
from tests.support import claims, commands


def train_rival(folder):
    """Its frauds follow `channel`, a column that the other never had, and it has no `make` or `cover`."""
    table = claims.synthetic_table(600).with_columns(channel=pl.when(pl.int_range(600) % 4 == 0).then(pl.lit("web")))
    fraud = (pl.col("channel") == "web") & (pl.int_range(600) % 3 > 0) | (pl.int_range(600) % 23 == 0)
    table = table.with_columns(pl.col("channel").fill_null("post")).with_columns(fraud=fraud).drop("make", "cover")
    table.write_csv(folder / "claims.csv")
    (folder / "spec.toml").write_text(f'{claims.SPEC}\n[model]\nmembers = ["logistic"]')
    return commands.train(folder / "claims.csv", folder / "spec.toml", folder)


def set_policy(site, **changes):
    policy = POLICY.validate_python(replace(site.live().policy, **changes))
    with site.database.write() as connection:
        versions.add_policy(connection, policy, "test", datetime.now(UTC))


def damage(site, version):
    """Both of a version's copies."""
    (site.models_dir / str(version) / MODEL).write_bytes(b"{")
    with site.database.write() as connection:
        connection.execute(
            tables.models.model_files.update().filter_by(version=version, name=MODEL).values(content=b"{")
        )

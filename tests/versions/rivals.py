"""A second synthetic model, and a way to damage a version."""

import polars as pl

from claimtriage.model.bundle import MODEL
from claimtriage.store import tables
from tests.support import claims, commands


def rival_table(**options):
    """Its frauds follow `channel`, a column that the usual table lacks, and it has no `make` or `cover`."""
    row = pl.int_range(600)
    channel = pl.when(row % 4 == 0).then(pl.lit("web")).otherwise(pl.lit("post"))
    fraud = (row % 4 == 0) & (row % 3 > 0) | (row % 23 == 0)
    return claims.synthetic_table(600, **options).with_columns(channel=channel, fraud=fraud).drop("make", "cover")


def train_rival(folder):
    rival_table().write_csv(folder / "claims.csv")
    (folder / "spec.toml").write_text(f'{claims.SPEC}\n[model]\nmembers = ["logistic"]')
    return commands.train(folder / "claims.csv", folder / "spec.toml", folder)


def damage(site, version):
    """Both of a version's copies."""
    (site.models_dir / str(version) / MODEL).write_bytes(b"{")
    with site.database.write() as connection:
        connection.execute(
            tables.models.model_files.update().filter_by(version=version, name=MODEL).values(content=b"{")
        )

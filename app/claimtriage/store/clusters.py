"""Clusters that were born after a version's training."""

import numpy as np
import sqlalchemy as sa

from claimtriage.features.clusters import Clusters
from claimtriage.store.tables.history import born_clusters


def load(connection: sa.Connection, version: int, family: int) -> Clusters:
    row = connection.execute(sa.select(born_clusters).filter_by(model_version=version, family=family)).first()
    return Clusters(np.array(row.centres if row else []), np.array(row.radii if row else []))


def save(connection: sa.Connection, version: int, family: int, clusters: Clusters) -> None:
    which = {"model_version": version, "family": family}
    connection.execute(born_clusters.delete().filter_by(**which))
    connection.execute(
        born_clusters.insert(), which | {"centres": clusters.centres.tolist(), "radii": clusters.radii.tolist()}
    )

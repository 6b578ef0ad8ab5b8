"""A version's model card."""

from pathlib import Path

from claimtriage.errors import InputError, NotFoundError
from claimtriage.service.deployment import Deployment
from claimtriage.store import versions
from claimtriage.training.card import render_card


def card_of(deployment: Deployment, version: int) -> str:
    with deployment.database.read() as connection:
        return render_card(version, *deployment.load(connection, version))


def write_card(deployment: Deployment, version: int | None, out: Path | None) -> Path:
    """By default the live version's, into the working directory. Returns where it is."""
    if out and out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out must end in .html, not {out.name!r}")
    with deployment.database.read() as connection:
        version = version or versions.pulse(connection).model_version
    if version is None:
        raise NotFoundError("there is no model yet; run 'claimtriage train'")
    out = out or Path(f"model-card-{version}.html")
    out.write_text(card_of(deployment, version), encoding="utf-8")
    return out

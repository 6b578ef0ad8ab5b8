"""A version's model card and training report."""

from pathlib import Path
from typing import Any

from pydantic_core import from_json

from claimtriage.errors import InputError, NotFoundError
from claimtriage.model import bundle
from claimtriage.service.deployment import Deployment
from claimtriage.store import versions
from claimtriage.training.card import render_card


def report_of(deployment: Deployment, version: int) -> dict[str, Any] | None:
    """What training found, as plain JSON so that no learner is imported. None if it is damaged."""
    with deployment.database.read() as connection:
        content = versions.one_file(connection, version, bundle.REPORT)
    try:
        return from_json(content or b"")
    except ValueError:
        return None


def card_of(deployment: Deployment, version: int) -> str:
    with deployment.database.read() as connection:
        model, files = deployment.load(connection, version)
        made = {row.version: row.created_at for row in versions.every_model(connection)}
    return render_card(version, model, files, made[version])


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

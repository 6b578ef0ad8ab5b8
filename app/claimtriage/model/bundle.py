"""A model version as files. All are JSON, so loading one runs none of its content."""

import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json

from claimtriage.arrays import Floats
from claimtriage.claims.schema import Claim, Schema
from claimtriage.claims.values import Value
from claimtriage.errors import ModelError
from claimtriage.features.encoding import encode
from claimtriage.model.model import Model

FORMAT = 1
MANIFEST, MODEL, REPORT = "manifest.json", "model.json", "report.json"
LIBRARIES = ("claimtriage", "numpy", "polars", "scikit-learn", "lightgbm")
PROBES = 16
TOLERANCE = 1e-7

Files = dict[str, bytes]


@dataclass(frozen=True)
class Manifest:
    format: int
    libraries: dict[str, str]
    checksums: dict[str, str]
    probes: list[Claim]  # made-up claims
    expected: Floats  # their log-odds of fraud, and of a false alarm


_MANIFEST, _MODEL = TypeAdapter(Manifest), TypeAdapter(Model)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def pack(model: Model, report: bytes) -> Files:
    probes = _made_up_claims(model.schema)
    rows = encode(model.inputs, probes)
    fraud = model.fraud.predict(rows)
    expected = np.array([fraud, model.false_alarm.predict(np.column_stack([rows, fraud]))])
    files = {MODEL: _MODEL.dump_json(model), REPORT: report}
    libraries = {"python": platform.python_version()} | {name: version(name) for name in LIBRARIES}
    manifest = Manifest(FORMAT, libraries, {name: checksum(files[name]) for name in files}, probes, expected)
    return files | {MANIFEST: _MANIFEST.dump_json(manifest, indent=1)}


def unpack(files: Mapping[str, bytes], manifest_checksum: str) -> Model:
    """Load a version, provided that it is whole and that its SHAP values add up to the scores that training saw."""
    if checksum(files.get(MANIFEST, b"")) != manifest_checksum:
        raise ModelError(f"{MANIFEST} is missing or does not match its checksum")
    if (found := from_json(files[MANIFEST])["format"]) != FORMAT:
        raise ModelError(f"it has model format {found}, and this release reads format {FORMAT}; upgrade claimtriage")
    manifest = _MANIFEST.validate_json(files[MANIFEST])
    for name, expected in manifest.checksums.items():
        if checksum(files.get(name, b"")) != expected:
            raise ModelError(f"{name} is missing or does not match its checksum")
    try:
        model = _MODEL.validate_json(files[MODEL])
    except ValidationError:
        raise ModelError(f"{MODEL} has parts that this release does not know; upgrade claimtriage") from None
    rows = encode(model.inputs, manifest.probes)
    fraud = model.fraud.base + model.fraud.explain(rows).sum(axis=1)
    false_alarm = model.false_alarm.base + model.false_alarm.explain(np.column_stack([rows, manifest.expected[0]])).sum(
        1
    )
    if not np.allclose([fraud, false_alarm], manifest.expected, rtol=0, atol=TOLERANCE):
        raise ModelError(f"it no longer gives the scores that it gave when trained with {manifest.libraries}")
    return model


def read_folder(folder: Path) -> Files:
    return {name: (folder / name).read_bytes() for name in (MANIFEST, MODEL, REPORT) if (folder / name).is_file()}


def write_folder(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write a version whole or not at all. A folder that is in the way is moved aside, never deleted."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder.parent))
    try:
        for name, content in files.items():
            with (draft / name).open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if folder.exists():
            folder.rename(folder.with_name(f"{folder.name}.replaced-{draft.name.removeprefix('.draft-')}"))
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def remove_folder(folder: Path, manifest_checksum: str) -> None:
    """Only a version's own files. The manifest shows that they are, so it goes last."""
    if any(folder.iterdir()) and checksum(read_folder(folder).get(MANIFEST, b"")) != manifest_checksum:
        raise ModelError("it is damaged, or another deployment's")
    for name in (MODEL, REPORT, MANIFEST):
        (folder / name).unlink(missing_ok=True)
    folder.rmdir()


def _made_up_claims(schema: Schema) -> list[Claim]:
    random = np.random.default_rng(0)

    def pick(name: str) -> Value:
        profile = schema.profiles[name]
        if profile.categories:
            return profile.categories[random.integers(min(len(profile.categories), 20))]
        return profile.typical * random.uniform(0.5, 1) if isinstance(profile.typical, float) else None

    return [{name: pick(name) for name in schema.profiles if random.random() < 0.9} for _ in range(PROBES)]

"""Loading model versions: the same scores, or a refusal that names the cause while the old model stays live."""

import json
import shutil
from datetime import UTC, datetime

import pytest

from claimtriage.errors import ModelError
from claimtriage.model.bundle import MANIFEST, MODEL, checksum
from claimtriage.service import deployment
from claimtriage.service.learning import versions
from claimtriage.store import tables
from claimtriage.store import versions as stored_versions
from tests.support.claims import judgement, suspect, without
from tests.support.databases import count
from tests.support.servers import problem, serving


def force_live(site, files):
    """Make a version live unchecked, as a replica on another release would."""
    now = datetime.now(UTC)
    with site.database.write() as connection:
        version = stored_versions.add_model(connection, files, checksum(files[MANIFEST]), "test", now)
        stored_versions.promote(connection, version, "test", now)
    return version


def with_manifest(files, change):
    return files | {MANIFEST: json.dumps(change(json.loads(files[MANIFEST]))).encode()}


def store_model_file(site, content):
    with site.database.write() as connection:
        connection.execute(tables.models.model_files.update().filter_by(name=MODEL).values(content=content))


def test_only_the_first_version_goes_live_by_itself(site, trained):
    assert site.install(trained) == 2
    assert [version["live"] for version in versions.list_versions(site)] == [True, False]
    assert sorted(path.name for path in site.models_dir.iterdir()) == ["1", "2"]
    assert count(site.database, tables.models.policies) == 1


def test_a_damaged_or_missing_folder_is_replaced_by_the_copy_in_the_database(site, trained):
    key, replies = site.key(), []
    for damage in (
        lambda: None,
        lambda: (site.models_dir / "1" / MODEL).write_bytes(trained.files[MODEL][:100]),
        lambda: shutil.rmtree(site.models_dir),
    ):
        damage()
        with serving(site, key) as api:
            replies.append(judgement(api.score(suspect())))
    assert replies == [replies[0]] * 3


def test_a_version_that_cannot_be_trusted_leaves_the_old_one_live(api, site, trained):
    files, expected = trained.files, judgement(api.score(suspect()))
    for cause, damaged in [
        ("model.json is missing or does not match its checksum", files | {MODEL: files[MODEL][:-50]}),
        ("no longer gives the scores", with_manifest(files, lambda m: m | {"probes": m["probes"][::-1]})),
        ("model format 99", with_manifest(files, lambda m: m | {"format": 99})),
        ("cannot be loaded", with_manifest(files, lambda m: without(m, "probes"))),
    ]:
        version = force_live(site, damaged)
        assert judgement(api.score(suspect())) == expected
        health = api.read("/health")
        assert (health["status"], health["model_version"]) == ("degraded", "1")
        assert cause in health["detail"] and f"version {version}" in health["detail"]
        with pytest.raises(ModelError, match=cause):
            versions.promote(site, version, "test")
    versions.promote(site, 1, "test")
    assert api.read("/health")["status"] == "ok"


def test_scores_decide_whether_a_version_loads_not_library_versions(api, site, trained):
    expected = api.score(suspect())["fraud_probability"]
    force_live(site, with_manifest(trained.files, lambda m: m | {"libraries": dict.fromkeys(m["libraries"], "0.1")}))
    reply = api.score(suspect())
    assert (reply["model_version"], reply["fraud_probability"]) == ("2", expected)


def test_a_worker_with_no_whole_copy_is_not_ready_until_there_is_one(site, trained, monkeypatch):
    monkeypatch.setattr(deployment, "RELOAD_SECONDS", 0)
    shutil.rmtree(site.models_dir)
    store_model_file(site, trained.files[MODEL][:100])
    with serving(site, site.key()) as api:
        for response in (api.get("/health"), api.post("/score", json=suspect())):
            assert "checksum" in problem(response, 503)
        store_model_file(site, trained.files[MODEL])
        assert api.score(suspect())["model_version"] == "1"


def test_a_version_whose_folder_cannot_be_written_is_not_registered(empty_site, trained):
    empty_site.models_dir.write_text("a file is in the way")
    with pytest.raises(FileExistsError):
        empty_site.install(trained)
    assert versions.list_versions(empty_site) == []

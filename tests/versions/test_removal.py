"""Removing a version, as after an erasure."""

import shutil

import pytest

from claimtriage.errors import RemovedError
from claimtriage.service.learning import shadows, versions
from claimtriage.service.learning.removal import remove_version
from tests.support.claims import honest
from tests.support.commands import output, run
from tests.support.servers import body, problem
from tests.versions.rivals import damage
from tests.versions.test_promotion import promoted_in_turn, sqlite_only


def test_a_removed_version_is_gone_but_for_its_decisions_and_the_record(api, site, trained):
    promoted_in_turn(site, trained, 1)
    decision = api.score(honest())["decision_id"]
    promoted_in_turn(site, trained, 1)
    assert body(api.post("/models/2/remove")) == {"version": "2", "warnings": []}

    assert sorted(folder.name for folder in site.models_dir.iterdir()) == ["1", "3"]
    assert [(v["version"], v["rollback"]) for v in api.read("/models")] == [("1", False), ("3", False)]
    change = api.read("/models/history")[0]
    assert (change["action"], change["version"], change["author"]) == ("remove", "2", "admin")
    assert api.read(f"/decisions/{decision}")["model_version"] == "2"
    refused = [api.post(f"/models/2/{action}") for action in ("promote", "rollback", "shadow")]
    for response in (*refused, api.get("/models/2/card"), api.get(f"/decisions/{decision}/replay")):
        assert "version 2 was removed by admin" in problem(response, 410)
    assert "name a version, such as 1" in problem(api.post("/models/rollback"), 410)
    output(site, "models", "rollback", 1)
    output(site, "models", "remove", 3, "--yes")
    assert site.install(trained) == 4


@sqlite_only
def test_a_version_that_may_be_in_use_is_not_removed(api, site, trained):
    body(api.post(f"/models/{site.install(trained)}/shadow"))
    assert "is live" in problem(api.post("/models/1/remove"), 409)
    assert "is the shadow" in problem(api.post("/models/2/remove"), 409)
    problem(api.post("/models/3/remove"), 404)
    body(api.post("/models/2/promote"))
    assert "add --yes" in run(site, "models", "remove", 1).err
    damage(site, 2)
    assert "roll back before" in run(site, "models", "remove", 1, "--yes").err
    assert len(api.read("/models")) == 2


@sqlite_only
@pytest.mark.parametrize(("module", "act"), [(versions, versions.promote), (shadows, shadows.start_shadow)])
def test_a_version_that_is_removed_while_it_is_indexed_is_not_put_to_use(site, trained, monkeypatch, module, act):
    version = site.install(trained)
    monkeypatch.setattr(module, "catch_up", lambda *_: remove_version(site, version, "test"))
    with pytest.raises(RemovedError):
        act(site, version, "test")


@sqlite_only
def test_only_the_versions_own_folder_is_deleted_and_a_second_run_finds_it(site, trained, tmp_path):
    folder = site.models_dir / str(site.install(trained))
    folder.rename(elsewhere := tmp_path / "elsewhere")
    assert "no folder" in remove_version(site, 2, "first").warnings[0]
    folder.mkdir()
    (folder / "model.json").write_text("another's")
    assert "still there" in remove_version(site, 2, "second").warnings[0]
    assert (folder / "model.json").read_text() == "another's"
    shutil.copytree(elsewhere, folder, dirs_exist_ok=True)
    assert remove_version(site, 2, "third").warnings == []
    assert not folder.exists()
    assert [c["author"] for c in versions.list_changes(site) if c["action"] == "remove"] == ["first"]

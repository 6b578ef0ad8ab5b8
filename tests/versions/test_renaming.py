"""Going back, or on, across a renamed column."""

from contextlib import closing

import pytest

from claimtriage.service.learning import shadowing, versions
from claimtriage.service.learning.removal import remove_version
from claimtriage.service.learning.shadows import shadow_result, start_shadow
from tests.accountability.office import differences, set_policy
from tests.history import clinic
from tests.history.clinic import send
from tests.support.commands import output, printed_json
from tests.support.servers import Site

SPEC = clinic.spec()
NEW_NAMES = {"amount": "billed", "provider_id": "clinic"}
ALIASES = {
    "stored under the new name": SPEC.replace('"amount"', '"billed"').replace("provider_id", "clinic")
    + '[aliases]\namount = "billed"\nprovider_id = "clinic"',
    "stored under the old name": SPEC + '[aliases]\nbilled = "amount"\nclinic = "provider_id"',
}


@pytest.fixture(scope="module")
def database_kind():
    return "sqlite"


@pytest.fixture(scope="module")
def before(tmp_path_factory):
    return clinic.train(tmp_path_factory.mktemp("before"), clinic.table(300), SPEC)


@pytest.fixture(scope="module", params=ALIASES)
def after(request, tmp_path_factory):
    return clinic.train(tmp_path_factory.mktemp("after"), clinic.table(300), ALIASES[request.param])


@pytest.fixture
def site(empty_site, before, after):
    empty_site.install(before)
    return empty_site


def renamed(claim):
    return {NEW_NAMES.get(name, name): value for name, value in claim.items()}


def three_of_one_party():
    party = clinic.party()
    return [clinic.claim(200 + at, amount=300.0 * (at + 1), **party) for at in range(3)]


def test_a_rollback_reads_the_names_that_came_after_it(site, after):
    old = send(site, *three_of_one_party())
    unread = send(site, clinic.claim(amount=None, billed=5_000.0))[0]
    send(site, clinic.claim(claim_id=unread["claim_id"]))
    versions.promote(site, site.install(after), "test")
    *between, last = three_of_one_party()
    send(site, *map(renamed, between))
    set_policy(site, rules=[{"name": "Dear", "when": "billed > 800"}])

    assert versions.roll_back(site, "test").warnings == []
    remove_version(site, 2, "test")
    [reply] = send(site, renamed(last))
    assert (reply["model_version"], reply["rule"], reply["warnings"]) == ("1", "Dear", old[-1]["warnings"])
    own = [clinic.remembered(site, one) for one in (reply, old[-1])]
    assert [text for text in own[0] if "provider" in text] == [text for text in own[1] if "provider" in text] != []
    assert not differences(site, reply) and not differences(site, unread)


def test_a_worker_that_missed_the_later_version_learns_its_names(site, after):
    with closing((idle := Site(site.settings.database_url, site.folder)).database):
        idle.live()
        versions.promote(site, site.install(after), "test")
        versions.roll_back(site, "test")
        assert idle.live().model.schema.by_any_name["billed"].name == "amount"


@pytest.mark.parametrize("after", ["stored under the new name"], indirect=True)
def test_retraining_after_a_rollback_reads_the_claims_stored_in_between(site, after):
    versions.promote(site, site.install(after), "test")
    output(site, "import", clinic.write(site.folder, list(map(renamed, clinic.table(300)))))
    versions.roll_back(site, "test")
    versions.promote(site, printed_json(site, "retrain")["version"], "test")
    assert site.live().model.schema.profiles["amount"].blank_share < 0.1


def test_an_earlier_version_in_the_shadow_reads_them_too(site, after, monkeypatch):
    monkeypatch.setattr(shadowing, "CPU_SHARE", 1.0)
    versions.promote(site, site.install(after), "test")
    start_shadow(site, 1, "test")
    send(site, *map(renamed, three_of_one_party()))
    shadowing.score_shadow(site)
    result = shadow_result(site)
    assert result.scored == 3 and result.mean_probability_gap < 1e-6


def test_a_later_version_that_lacks_a_name_warns_of_it(site, before, after):
    versions.promote(site, site.install(after), "test")
    [warning] = versions.promote(site, site.install(before), "test").warnings
    assert "version 3 has no alias for billed, clinic" in warning

"""No peeking and no skew: every way in gives a claim the inputs that the plain reference does."""

import random
from contextlib import closing

import numpy as np
import pytest

from claimtriage.features.history.measures import MEASURES
from claimtriage.features.inputs import Remembered
from claimtriage.service.bulk.importing import import_claims
from claimtriage.store.tables.casework import cases
from claimtriage.store.tables.claims import decisions, labels, revisions
from claimtriage.store.tables.history import born_clusters
from tests.history import clinic
from tests.history.clinic import judge, score_file, send, stored_inputs
from tests.history.reference import Reference
from tests.support import commands
from tests.support.claims import assert_close, judgement, without
from tests.support.databases import rows
from tests.support.servers import Client, Process, Site, at_once, fresh_site

CLOCKS = {"dates": clinic.day, "periods": clinic.period, "none": clinic.day}
by_clock = pytest.mark.parametrize("clock", CLOCKS)


def training(clock):
    return clinic.table(clock=CLOCKS[clock])


def later(clock, count, seed):
    """They overlap the end of training, so some are late."""
    return clinic.table(count, seed, clock=CLOCKS[clock], days=(85, 130), providers=4, members=6)


def deploy(site, trained, clock):
    """The state after `train`, and a reference that knows as much."""
    import_claims(site.database, *clinic.read(trained.table, trained.spec), "test")
    site.install(trained)
    reference = Reference(clock, training(clock))
    for claim in reference.in_order(training(clock)):
        reference.add(claim, with_label=True)
    return reference


def send_checked(site, reference, claims):
    """A retry gets its stored reply, and is no news to the reference."""
    replies = send(site, *claims)
    model = site.live().model
    for claim, inputs in zip(claims, stored_inputs(site, replies), strict=True):
        if reference.claims.get(claim["claim_id"]) != without(claim, "fraud"):
            reference.check(model, claim, inputs)
    return replies


def revised(draw, reference, clock):
    """A stored claim with another amount, and perhaps another time or party."""
    claim, other = draw.choice(list(reference.claims.values())[-150:]), draw.choice(later(clock, 30, 99))
    moved = draw.sample(["submitted", "provider_id", "member_id"], draw.randrange(3))
    return claim | {name: other[name] for name in moved} | {"amount": round(draw.uniform(50, 900), 2)}


def live_through(site, reference, clock, seed, steps):
    """Batches with revisions, and verdicts with their corrections."""
    draw, fresh = random.Random(seed), iter(later(clock, 6 * steps, seed))
    for _ in range(steps):
        batch = [next(fresh) for _ in range(draw.randint(1, 6))]
        if draw.random() < 0.6:
            again = revised(draw, reference, clock)
            twice = [again, again | {"provider_id": "P1", "amount": 77.0}, batch[0] | {"member_id": "M2", "amount": 9}]
            batch = draw.sample(batch + twice, len(batch) + 3) if draw.random() < 0.5 else [*batch, again]
        send_checked(site, reference, batch)
        known = list(reference.claims)
        for claim_id in draw.sample(known[-12:] + known[-150::15] + list(reference.verdicts)[-6:], 2):
            reference.verdicts[claim_id] = draw.choice(["fraud", "fraud", "legitimate", "inconclusive"])
            judge(site, claim_id, reference.verdicts[claim_id])


def check_file(site, reference, claims):
    model, inputs = site.live().model, score_file(site, claims)[1]
    for at in sorted(range(len(claims)), key=lambda at: reference.time(claims[at])):
        reference.check(model, claims[at], inputs[at], with_label="fraud" in claims[at])


def test_the_model_under_test_keeps_every_measure(clinic_site):
    kept = {source.measure for source in clinic_site.live().model.inputs if isinstance(source, Remembered)}
    assert kept >= {*MEASURES, "likeness", "repeat_days", "repeat_shift", "spending_drop"}


@by_clock
def test_training_sees_what_the_reference_and_a_scored_file_see(trained_by, clock, tmp_path):
    ground = clinic.groundwork(tmp_path, training(clock), trained_by(clock).spec.read_text())
    reference = Reference(clock, training(clock))
    claims = reference.in_order(training(clock))
    for claim, inputs in zip(claims, ground.bench.examples.rows, strict=True):
        reference.check(ground, claim, inputs, with_label=True)
    for imported in (False, True):
        with fresh_site("sqlite", tmp_path / str(imported)) as site:
            deploy(site, trained_by(clock), clock) if imported else site.install(trained_by(clock))
            kept = [ground.inputs.index(source) for source in site.live().model.inputs if type(source) is Remembered]
            scored = score_file(site, claims)[1][:, [type(s) is Remembered for s in site.live().model.inputs]]
            np.testing.assert_allclose(scored, ground.bench.examples.rows[:, kept], rtol=1e-12)


@pytest.mark.parametrize(("clock", "seed"), [("dates", 1), ("periods", 2), ("none", 3)])
def test_live_claims_and_then_a_file_see_what_the_reference_sees(empty_site, trained_by, clock, seed):
    reference = deploy(empty_site, trained_by(clock), clock)
    live_through(empty_site, reference, clock, seed, 12)
    with closing((restarted := Site(empty_site.settings.database_url, empty_site.folder)).database):
        live_through(restarted, reference, clock, seed + 10, 8)
    draw = random.Random(seed)
    changed = {(claim := revised(draw, reference, clock))["claim_id"]: claim | {"fraud": "no"} for _ in range(10)}
    check_file(empty_site, reference, [*later(clock, 40, seed + 20), *changed.values()])


@by_clock
def test_a_file_a_batch_and_lone_claims_get_the_same_replies(database_kind, trained_by, clock, tmp_path):
    claims = [without(claim, "fraud") for claim in later(clock, 60, 5)]
    claims += [claim | {"claim_id": f"copy{at}"} for at, claim in enumerate(claims[:5])]
    claims += [claim | {"claim_id": f"new{at}", "diagnosis": "pox"} for at, claim in enumerate(claims[:3])]
    with fresh_site(database_kind, tmp_path / "a") as one, fresh_site(database_kind, tmp_path / "b") as other:
        deploy(other, trained_by(clock), clock)
        ordered = deploy(one, trained_by(clock), clock).in_order(claims)
        tables = revisions, decisions, labels, cases, born_clusters
        before = [rows(one.database, table.select()) for table in tables]
        scores, inputs = score_file(one, claims)
        assert [rows(one.database, table.select()) for table in tables] == before
        lone, together = [send(one, claim)[0] for claim in ordered], send(other, *ordered)
        places = [claims.index(claim) for claim in ordered]
        for site, replies in ((one, lone), (other, together)):
            np.testing.assert_allclose(stored_inputs(site, replies), inputs[places], rtol=1e-12)
            assert_close(list(map(judgement, replies)), [judgement(scores[at]) for at in places])
    assert any(score["basis"] == "duplicate" for score in scores)
    assert sum("novel" in score["signals"] for score in scores) == 1


def test_a_file_that_overlaps_the_store_counts_each_claim_once(empty_site, trained_by):
    reference = deploy(empty_site, trained_by("dates"), "dates")
    claims = reference.in_order(without(claim, "fraud") for claim in later("dates", 60, 6))
    scores, inputs = score_file(empty_site, claims)
    send(empty_site, *claims[:40])
    again, inputs_again = score_file(empty_site, claims)
    np.testing.assert_allclose(inputs_again, inputs, rtol=1e-12)
    assert [score["similar_claims"] for score in again] == [score["similar_claims"] for score in scores]


@pytest.mark.parametrize("seed", range(2))
def test_changing_anything_later_changes_no_earlier_score(clinic_site, seed):
    draw, reference = random.Random(seed), Reference("dates", training("dates"))
    claims, cut = reference.in_order(later("dates", 150, seed)), draw.randrange(50, 120)
    now, changed = reference.time(claims[cut - 1]), []
    for at, claim in enumerate(claims):
        if at >= cut:
            claim = draw.choice(claims[:cut]) | {name: claim[name] for name in ("claim_id", "submitted")}
        if reference.time(claim) + clinic.DELAY > now:  # a label that nobody knew yet
            claim = claim | {"fraud": {"yes": "no", "no": "yes"}[claim["fraud"]]}
        changed.append(claim)
    first, second = (score_file(clinic_site, file)[0] for file in (claims, changed))
    assert_close(first[:cut], second[:cut])
    assert first[cut:] != second[cut:]


def test_versions_with_other_streams_take_turns(empty_site, trained_by):
    site, reference = empty_site, deploy(empty_site, trained_by("dates"), "dates")
    live_through(site, reference, "dates", 1, 4)
    more = later("dates", 30, 7)
    table, spec = clinic.write_both(
        site.folder, training("dates") + more, clinic.spec(entities=["patient_name", "provider_id"])
    )
    with clinic.keeping_every_input():
        commands.output(site, "train", table, "--spec", spec)
    for claim in reference.in_order(more):
        reference.add(claim, with_label=True)
    first_norms = reference.norms, reference.overall
    judged = {"fraud": "yes", "legitimate": "no"}
    labelled = [c | {"fraud": judged.get(reference.verdicts.get(c["claim_id"]), c["fraud"])} for c in training("dates")]
    second = Reference("dates", labelled + more)
    for seed, version in enumerate([1, 2, 1, 2], start=30):
        commands.output(site, "models", "promote", version)
        reference.norms, reference.overall = first_norms if version == 1 else (second.norms, second.overall)
        live_through(site, reference, "dates", seed, 3)


def test_two_workers_share_one_history(empty_site, trained_by):
    site, reference = empty_site, deploy(empty_site, trained_by("dates"), "dates")
    claims = {claim["claim_id"]: claim | {"diagnosis": "pox"} for claim in later("dates", 48, 8)}
    key, waiting = site.key(), list(claims.values())
    with Process(site) as one, Process(site) as other, Client(one.port, key) as a, Client(other.port, key) as b:
        parts = at_once(lambda at: list(map((a, b)[at % 2].score, waiting[at::6])), range(6))
    replies = {reply["claim_id"]: reply for part in parts for reply in part}
    order = [row.claim_id for row in rows(site.database, revisions.select().order_by("sequence"))][-len(claims) :]
    model = site.live().model
    for claim_id, inputs in zip(order, stored_inputs(site, [replies[claim_id] for claim_id in order]), strict=True):
        reference.check(model, claims[claim_id], inputs)
    assert [claim_id for claim_id in order if "novel" in replies[claim_id]["signals"]] == order[:1]


def test_a_file_that_moves_a_busy_partys_latest_claims_brings_older_ones_into_sight(empty_site, trained_by):
    reference = deploy(empty_site, trained_by("dates"), "dates")
    busy = reference.in_order(without(claim, "fraud") | {"provider_id": "busy"} for claim in later("dates", 130, 9))
    send_checked(empty_site, reference, busy)
    moved = [claim | {"provider_id": "P1", "submitted": clinic.day(140)} for claim in busy[-10:]]
    check_file(empty_site, reference, [*moved, busy[0] | {"claim_id": "next", "submitted": clinic.day(141)}])

"""Synthetic claims with providers and members, and ways to see the inputs that a model read for them."""

import itertools
import json
import random
from contextlib import contextmanager
from datetime import datetime, timedelta

import numpy as np
import polars as pl
import pytest
import sqlalchemy as sa

from claimtriage.claims.claim_table import read_training_table
from claimtriage.claims.labels import read_outcomes
from claimtriage.claims.spec import load_spec
from claimtriage.features.history.events import frauds_known
from claimtriage.features.inputs import Remembered
from claimtriage.service.access import Caller, Role
from claimtriage.service.bulk import files
from claimtriage.service.casework.verdicts import Feedback, record_verdict
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.store.tables.claims import decisions
from claimtriage.training.groundwork import lay_groundwork
from tests.support import commands
from tests.support.databases import rows

CALLER = Caller("admin", Role.ADMIN)
DELAY = 5
PRICES = {"visit": 100, "scan": 400, "surgery": 2000}
DIAGNOSES = "asthma", "fracture"
FIRST_NAMES, LAST_NAMES = ("Ada", "Boris", "Chen", "Dmitri", "Eve"), ("Okafor", "Smith", "Tanaka", "Zywiec", "Muller")
_numbers = itertools.count()


def spec(more="", *, time=True, entities=("provider_id", "member_id"), members=("naive_bayes",)):
    return f"""
[columns]
label = "fraud"
id = "claim_id"
{'time = "submitted"' if time else 'ignore = ["submitted"]'}
amount = "amount"
entities = {list(entities)}
protected = ["sex"]
[labels]
delay_days = {DELAY}
[costs]
investigation = 1000000  # so that cost alone opens no case
[model]
members = {list(members)}
{more}
"""


def day(number):
    return None if number is None else (datetime(2024, 1, 1) + timedelta(days=number)).isoformat()


def period(number):
    return None if number is None else 2000 + int(number // 20)


def claim(when=200, **changes):
    """A claim with a fresh id, of a provider and a member that training never saw."""
    return {
        "claim_id": f"T{next(_numbers)}",
        "submitted": day(when),
        "treated": day(190),
        "amount": 100.0,
        "provider_id": "P-new",
        "member_id": "M-new",
        "patient_name": "Johanna Lindqvist",
        "diagnosis": "asthma",
        "procedure": "visit",
        "sex": "F",
    } | changes


def party():
    """A provider and a member with no past."""
    return {"provider_id": f"P-{next(_numbers)}", "member_id": f"M-{next(_numbers)}"}


def table(count=500, seed=0, *, clock=day, days=(0, 100), providers=3, members=20):
    """Labelled claims out of time order, with ties, blanks, and over 100 claims a provider."""
    draw, claims = random.Random(seed), []
    for number in range(count):
        member, procedure, fraud = draw.randrange(members), draw.choice(list(PRICES)), draw.random() < 0.15
        when = draw.randrange(*days)
        claims.append(
            {
                "claim_id": f"S{seed}-{number}",
                "submitted": clock(when + draw.choice([0, 0, 0.25])),
                "treated": day(when - draw.randrange(9)),
                "amount": round(PRICES[procedure] * draw.uniform(0.7, 1.3) * (1.4 if fraud else 1), 2),
                "provider_id": f"P{draw.randrange(providers)}",
                "member_id": f"M{member}",
                "patient_name": f"{FIRST_NAMES[member % 5]} {LAST_NAMES[member // 5 % 5]}",
                "diagnosis": draw.choice(DIAGNOSES),
                "procedure": procedure,
                "sex": "FM"[member % 2],
                "fraud": "yes" if fraud else "no",
            }
        )
        if draw.random() < 0.08:
            claims[-1][draw.choice(["submitted", "amount", "provider_id", "member_id"])] = None
        elif number and draw.random() < 0.05:
            claims[-1] = claims[-2] | {name: claims[-1][name] for name in ("claim_id", "treated")}
    return claims


def write(folder, claims, name="claims.csv"):
    pl.DataFrame(claims, infer_schema_length=None).write_csv(folder / name)
    return folder / name


def write_both(folder, claims, text):
    (folder / "spec.toml").write_text(text)
    return write(folder, claims), folder / "spec.toml"


def read(table, spec):
    history = read_training_table(table, load_spec(spec)).history()
    return history, read_outcomes(history)


def groundwork(folder, claims, text):
    history, outcomes = read(*write_both(folder, claims, text))
    return lay_groundwork(history, outcomes.examples, frauds_known(outcomes.labels, outcomes.known_at))


@contextmanager
def keeping_every_input():
    """Field selection would hide the inputs that it drops."""

    def everything(bench, fields, *_):
        return dict.fromkeys((True, False), np.setdiff1d(np.arange(len(fields)), [bench.cluster]))

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("claimtriage.training.pipeline.choose_columns", everything)
        yield


def train(folder, claims, text):
    with keeping_every_input():
        return commands.train(*write_both(folder, claims, text), folder)


def send(site, *claims):
    """The replies to one batch."""
    [replies] = score_and_record(site, [Submission(CALLER, list(claims))]).replies
    return [json.loads(reply) for reply in replies]


def judge(site, claim_id, verdict):
    record_verdict(site.database, CALLER, Feedback(claim_id=claim_id, verdict=verdict), None)


def stored_inputs(site, replies):
    wanted = [reply["decision_id"] for reply in replies]
    query = sa.select(decisions.c.decision_id, decisions.c.inputs).where(decisions.c.decision_id.in_(wanted))
    found = dict(rows(site.database, query))
    return np.array([json.loads(found[decision_id]) for decision_id in wanted], float)


def score_file(site, claims):
    """What `claimtriage score` writes, and the inputs behind it."""
    inputs, assess = [], files.assess

    def watched(*arguments):
        inputs.append((result := assess(*arguments))[1])
        return result

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(files, "assess", watched)
        return commands.score_file(site, write(site.folder, claims, "later.csv")), np.vstack(inputs)


def remembered(site, reply):
    """The values of a decision's remembered inputs, by their sentences."""
    pairs = zip(site.live().model.inputs, stored_inputs(site, [reply])[0].tolist(), strict=True)
    return {source.words(value): value for source, value in pairs if isinstance(source, Remembered)}

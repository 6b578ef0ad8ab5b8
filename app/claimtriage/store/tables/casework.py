"""Cases: the work that investigators do."""

import sqlalchemy as sa

from claimtriage.store.tables.base import Moment, Serial, metadata

_BY_SAVING = "status", "expected_saving", "sequence"


def _flag(name: str) -> sa.Column[bool]:
    return sa.Column(name, sa.Boolean, nullable=False, server_default=sa.false())


def _partial(name: str, *columns: str, where: str) -> sa.Index:
    """An index that an ordinary alert, which is written while its sender waits, mostly stays out of."""
    return sa.Index(name, *columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))


cases = sa.Table(
    "cases",
    metadata,
    sa.Column("claim_id", sa.Text, primary_key=True),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("expected_saving", sa.Double, nullable=False),
    # The claim's latest and first decisions to investigate. A referral may point at a revision with no decision.
    sa.Column("sequence", Serial, nullable=False),
    sa.Column("opening_sequence", Serial, nullable=False),
    sa.Column("opened_at", Moment, nullable=False),
    sa.Column("closed_at", Moment),
    sa.Column("source", sa.Text, nullable=False, server_default="cost"),  # the basis that last opened it, or "referral"
    *map(_flag, ("duplicate", "novel", "false_alarm")),
    _flag("searchable"),  # its words are in `case_words`
    sa.Column("due_at", Moment),
    sa.Column("assignee", sa.Text),
    sa.Column("held_until", Moment),  # after which an open case is free again
    sa.Column("reported_on", sa.Date),  # to the authorities
    sa.Column("report_reference", sa.Text),
    sa.Index("queue", *_BY_SAVING),
    sa.Index("cases_by_due_date", "status", "due_at", "opening_sequence"),
    _partial("cases_by_source", "source", "status", "due_at", "opening_sequence", where="source <> 'cost'"),
    _partial("cases_by_assignee", "assignee", "closed_at", "opening_sequence", where="assignee IS NOT NULL"),
    _partial("closed_cases", "closed_at", "opening_sequence", where="closed_at IS NOT NULL"),
    _partial("late_cases", "closed_at", "opening_sequence", where="due_at < closed_at"),
    _partial("duplicate_cases", *_BY_SAVING, where="duplicate"),
    _partial("novel_cases", *_BY_SAVING, where="novel"),
    _partial("false_alarm_cases", *_BY_SAVING, where="false_alarm"),
    _partial("unsearchable_cases", "status", "sequence", where="NOT searchable"),
    sqlite_with_rowid=False,
)

case_events = sa.Table(  # what people did to a case, notes included; append-only
    "case_events",
    metadata,
    sa.Column("id", Serial, primary_key=True),
    sa.Column("claim_id", sa.Text, nullable=False),
    sa.Column("at", Moment, nullable=False),
    sa.Column("author", sa.Text, nullable=False),
    sa.Column("action", sa.Text, nullable=False),
    sa.Column("detail", sa.Text),
    sa.Index("case_events_by_claim", "claim_id", "id"),
)

case_words = sa.Table(  # what a search finds a case by
    "case_words",
    metadata,
    sa.Column("claim_id", sa.Text, primary_key=True),
    # In the order of their bytes, so that the words with one beginning lie together.
    sa.Column("word", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), primary_key=True),
    sa.Index("cases_by_word", "word", "claim_id"),
    sqlite_with_rowid=False,
)

party_claims = sa.Table(  # each claim's latest revision, under each of its parties
    "party_claims",
    metadata,
    sa.Column("party", sa.BigInteger, primary_key=True),  # a digest of the column and its value
    sa.Column("time", sa.Double, primary_key=True),
    sa.Column("sequence", sa.BigInteger, primary_key=True),
    sa.Index("party_claims_by_sequence", "sequence"),
    sqlite_with_rowid=False,
)

counters = sa.Table(  # whose turn it is in the queue, and how far `party_claims` has got
    "casework_counters",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("value", sa.BigInteger, nullable=False),
)

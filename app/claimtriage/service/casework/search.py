"""What a search finds a case by: the beginning of any word in its id or in its claim's text."""

import re

from pydantic_core import from_json

from claimtriage.claims.schema import Schema
from claimtriage.claims.values import Kind, fold, show
from claimtriage.store import case_words
from claimtriage.store.database import Database

CHUNK = 100  # cases under one hold of the write lock
MOST_WORDS = 60
WORD_LENGTH = 40
_WORD = re.compile(r"[^\W_]+")
_LETTERS_OR_DIGITS = re.compile(r"[^\W\d_]+|\d+")


def search_words(search: str) -> list[str]:
    return list(dict.fromkeys(word[:WORD_LENGTH] for word in _WORD.findall(fold(search))))


def index_words(database: Database, schema: Schema) -> bool:
    """Make some new cases searchable, and say whether more may be waiting."""
    with database.read() as connection:
        rows = case_words.waiting(connection, CHUNK)
    if words := {(row.claim_id, row.sequence): _words(schema, row.claim_id, row.payload) for row in rows}:
        with database.write() as connection:
            case_words.replace(connection, words)
    return len(rows) == CHUNK


def _words(schema: Schema, claim_id: str, payload: str) -> list[str]:
    """An id's number counts as a word too, so that 42 finds CLM0042. Protected columns are never searched."""
    claim, roles = schema.read_stored(from_json(payload)), schema.spec.columns
    parties = [show(Kind.NUMBER, claim.get(name)) for name in roles.entities]
    ids = search_words(" ".join(str(value) for value in (claim_id, *parties) if value is not None))
    parts = [part for word in ids for part in _LETTERS_OR_DIGITS.findall(word)[1:] or [word]]
    texts = [value for name, value in claim.items() if isinstance(value, str) and name not in roles.protected]
    words = [*ids, *parts, *(part.lstrip("0") for part in parts), *search_words(" ".join(texts))]
    return list(dict.fromkeys(filter(None, words)))[:MOST_WORDS]

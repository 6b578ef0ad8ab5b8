"""Idempotency keys: a late retry gets its first answer and undoes nothing."""

import hashlib
import json
from typing import NamedTuple

from claimtriage.errors import InputError
from claimtriage.service.access import Caller
from claimtriage.store.idempotency import Receipt


class Retry(NamedTuple):
    token: str
    request_digest: str

    @classmethod
    def of(cls, route: str, caller: Caller, key: str, request: object) -> "Retry":
        return cls(digest_of([route, caller.name, key]), digest_of(request))

    def confirm(self, first: "Receipt | Retry") -> None:
        if first.request_digest != self.request_digest:
            raise InputError.of({"Idempotency-Key": "this key was already used for a different request"})


def digest_of(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]

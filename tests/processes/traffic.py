"""A claims system that keeps sending through a fault, and the check that nothing was lost or stored twice."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
import sqlalchemy as sa

from claimtriage.store import tables
from tests.support.claims import suspect
from tests.support.databases import count, rows
from tests.support.servers import Client, body, once, wait_until

sqlite_only = pytest.mark.parametrize("database_kind", ["sqlite"], indirect=True)
postgresql_only = pytest.mark.parametrize("database_kind", ["postgresql"], indirect=True)


class Traffic:
    """Each sender posts a claim and then its verdict, and tries each again after a 503 or a broken connection."""

    def __init__(self, site, port, key, senders=4):
        self.site, self.port, self.key, self.senders = site, port, key, senders
        self.replies, self.verdicts, self.retries = [], [], 0
        self._stopping, self._abandoned = threading.Event(), False

    def __enter__(self):
        self._pool = ThreadPoolExecutor(self.senders)
        self._running = [self._pool.submit(self._send) for _ in range(self.senders)]
        return self

    def __exit__(self, failure, *_):
        self._abandoned = bool(failure)
        self._stopping.set()
        self._pool.shutdown()
        if not failure:
            self._raise_senders_faults()
            self._assert_stored_once()

    def flows(self, verdicts=10):
        wanted = len(self.verdicts) + verdicts
        wait_until(lambda: self._raise_senders_faults() or len(self.verdicts) >= wanted)

    def _raise_senders_faults(self):
        for sender in self._running:
            if sender.done():
                sender.result()

    def _send(self):
        with Client(self.port, self.key) as api:
            while not self._stopping.is_set():
                claim = suspect()
                self.replies.append(self._post(api, "/score", claim, 200))
                verdict = {"claim_id": claim["claim_id"], "verdict": "fraud"}
                self.verdicts.append(self._post(api, "/feedback", verdict, 201))

    def _post(self, api, path, content, status):
        def attempt():
            assert not self._abandoned
            with suppress(httpx.TransportError):
                response = api.post(path, json=content, headers=once(content["claim_id"]))
                if response.status_code != 503:
                    return body(response, status)
            self.retries += 1
            return time.sleep(0.05)

        return wait_until(attempt)

    def _assert_stored_once(self):
        database, claims = self.site.database, tables.claims
        stored = [json.loads(reply) for (reply,) in rows(database, sa.select(claims.decisions.c.reply))]
        assert sorted(stored, key=by_id) == sorted(self.replies, key=by_id)
        labels = rows(database, sa.select(claims.labels.c.id, claims.labels.c.claim_id))
        assert sorted(labels) == sorted((verdict["id"], verdict["claim_id"]) for verdict in self.verdicts)
        assert count(database, claims.revisions) == len(self.replies)
        assert rows(database, sa.select(tables.casework.cases.c.status).distinct()) == [("closed",)]


def by_id(reply):
    return reply["decision_id"]


def health(api):
    """The status, or None while nothing listens."""
    with suppress(httpx.TransportError):
        return api.get("/health").status_code

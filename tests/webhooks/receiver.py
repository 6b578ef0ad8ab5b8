"""Another system that takes webhooks, and a deployment's doings that cause them."""

import json
import threading
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

from claimtriage.service.access import Caller, Role
from claimtriage.service.casework.verdicts import Feedback, record_verdict
from claimtriage.service.deciding.scoring import Submission, score_and_record
from claimtriage.service.notifying import webhooks
from claimtriage.service.notifying.delivering import deliver_webhooks
from claimtriage.store import outbox, versions
from claimtriage.store import webhooks as endpoints
from tests.support.servers import HOST, wait_until

CALLER = Caller("admin", Role.ADMIN)


class Post(NamedTuple):
    path: str
    headers: dict
    body: bytes


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.posts.append(Post(self.path, dict(self.headers), body))
        with suppress(ConnectionError):
            self.server.answer(self, json.loads(body))

    def reply(self, status, **headers):
        self.send_response(status)
        for name, value in ({"content_length": 0} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__((HOST, 0), Handler)
        self.posts, self.free = [], threading.Event()
        self.url = f"http://{HOST}:{self.server_port}/hook"
        self.answers(204)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.free.set()
        self.shutdown()
        self.server_close()

    def join(self, site, *events, url=str):
        new = webhooks.NewWebhook(url=url(self.url), **({"events": events} if events else {}))
        added = webhooks.add_webhook(site.database, new, "test")
        self.id, self.secret = added.id, added.secret
        return self

    def answers(self, status, **headers):
        self.answer = lambda handler, _: handler.reply(status, **headers)

    def hangs(self):
        self.answer = lambda handler, _: (self.free.wait(), handler.reply(204))

    @property
    def events(self):
        """What was posted, each checked against its signature."""
        return [Webhook(self.secret).verify(post.body, post.headers) for post in list(self.posts)]

    @property
    def ids(self):
        return [post.headers["webhook-id"] for post in self.posts]

    @property
    def story(self):
        return [event["data"].get("verdict", event["type"]) for event in self.events]


def score(site, *claims):
    return [json.loads(reply) for reply in score_and_record(site, [Submission(CALLER, list(claims))]).replies[0]]


def judge(site, claim, verdict, **details):
    record_verdict(site.database, CALLER, Feedback(claim_id=claim["claim_id"], verdict=verdict, **details), None)


def set_policy(site, **changes):
    policy = replace(site.live().policy, **changes)
    with site.database.write() as connection:
        versions.add_policy(connection, policy, "test", datetime.now(UTC))


def backlog(site, webhook_id=None):
    with site.database.read() as connection:
        return outbox.backlog(connection, webhook_id)[:2]


def settled(site):
    with site.database.read() as connection:
        return not any(endpoint.leased_until for endpoint in endpoints.active(connection))


def one_round(site):
    deliver_webhooks(site)
    wait_until(lambda: settled(site))


def drain(site, webhook_id=None):
    """Deliver until nothing waits."""
    wait_until(lambda: not deliver_webhooks(site) and not backlog(site, webhook_id)[0])

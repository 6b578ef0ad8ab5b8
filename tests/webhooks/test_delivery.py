import logging
import time
from base64 import b64encode

import pytest

from claimtriage.service.notifying import courier, delivering, webhooks
from claimtriage.service.notifying.delivering import deliver_webhooks
from claimtriage.store import webhooks as endpoints
from tests.support.claims import suspect
from tests.support.servers import Client, Process, at_once, fresh_site, wait_until
from tests.webhooks.receiver import Receiver, backlog, drain, judge, one_round, score

SECRET = "whsec_c2VjcmV0"


def post(receiver):
    return courier.post_all(receiver.url, SECRET, {"msg_1": "{}"})["msg_1"]


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


def test_workers_that_race_send_each_event_once(site, listen):
    receiver, claims = listen(site), [suspect() for _ in range(delivering.ROUND + 20)]
    score(site, *claims)
    at_once(lambda _: drain(site), range(3))
    assert sorted(event["data"]["claim_id"] for event in receiver.events) == sorted(c["claim_id"] for c in claims)


def test_an_event_is_retried_under_one_id_then_given_up_then_redelivered(site, listen, monkeypatch):
    monkeypatch.setattr(delivering, "RETRY_SECONDS", (0, 0))
    receiver, claim = listen(site), suspect()
    receiver.answers(500)
    score(site, claim)
    drain(site)
    (failure,) = webhooks.list_failures(site.database, receiver.id, 10)
    assert (failure.claim_id, failure.attempts, failure.last_error) == (claim["claim_id"], 3, "answered 500")
    assert (failure.next_attempt_at, backlog(site)) == (None, (0, 1))
    receiver.answers(200)
    assert webhooks.redeliver(site.database, receiver.id) == 1
    drain(site)
    assert (receiver.ids, backlog(site)) == ([failure.message_id] * 4, (0, 0))


def test_a_correction_waits_for_the_verdict_that_it_corrects_but_other_claims_do_not(site, listen, monkeypatch):
    monkeypatch.setattr(delivering, "RETRY_SECONDS", (3_600,))
    receiver, claim, other = listen(site, "verdict"), suspect(), suspect()
    score(site, claim, other)
    receiver.answers(500)
    judge(site, claim, "legitimate")
    one_round(site)
    receiver.answers(200)
    judge(site, claim, "fraud")
    judge(site, other, "inconclusive")
    one_round(site)
    assert (receiver.story, backlog(site)) == (["legitimate", "inconclusive"], (2, 0))
    webhooks.redeliver(site.database, receiver.id)
    drain(site)
    assert receiver.story[2:] == ["legitimate", "fraud"]


def test_what_was_given_up_cannot_follow_a_later_verdict(site, listen, monkeypatch):
    monkeypatch.setattr(delivering, "RETRY_SECONDS", ())
    receiver, dead, claim = listen(site), listen(site), suspect()
    score(site, claim)
    judge(site, claim, "legitimate")
    receiver.answers(400)
    dead.answers(400)
    drain(site)
    receiver.answers(200)
    judge(site, claim, "fraud")
    drain(site)
    assert webhooks.redeliver(site.database, receiver.id) == 0
    assert (receiver.story, backlog(site, dead.id)) == (["alert", "legitimate", "fraud"], (0, 3))


def test_a_hanging_endpoint_holds_up_neither_scoring_nor_another_endpoint(site, listen, monkeypatch):
    monkeypatch.setattr(courier, "ANSWER_SECONDS", 600)
    slow, quick = listen(site), listen(site)
    slow.hangs()
    for _ in range(2):
        score(site, suspect())
        drain(site, quick.id)
        wait_until(lambda: slow.posts)
    assert (quick.story, slow.story) == (["alert", "alert"], ["alert"])
    slow.free.set()
    drain(site)
    assert slow.story == ["alert", "alert"]


def test_an_endpoint_that_is_down_is_only_probed_and_may_ask_for_a_pause(site, listen):
    receiver = listen(site)
    receiver.answers(503, retry_after=900)
    score(site, *(suspect() for _ in range(30)))
    one_round(site)
    assert 0 < len(receiver.posts) <= courier.AT_ONCE
    with site.database.read() as connection:
        assert [endpoints.ready(connection, time.time() + wait) for wait in (600, 901)] == [[], [receiver.id]]
    assert backlog(site) == (30, 0)


def test_an_idle_worker_takes_no_lock(site, listen):
    listen(site)
    with site.database.write():
        assert deliver_webhooks(site) is False


def test_credentials_in_a_url_are_sent_and_never_logged(site, listen, caplog):
    caplog.set_level(logging.INFO)
    receiver = listen(site, url=lambda url: url.replace("//", "//user:p%40ss@") + "?token=hush")
    receiver.answers(404)
    score(site, suspect())
    one_round(site)
    assert receiver.posts[0].path == "/hook?token=hush"
    assert receiver.posts[0].headers["authorization"] == "Basic " + b64encode(b"user:p@ss").decode()
    wait_until(lambda: "not delivered" in caplog.text)
    assert not any("hush" in repr(vars(record)) for record in caplog.records)
    assert webhooks.list_webhooks(site.database)[0].url == receiver.url


def test_no_redirect_or_proxy_is_followed(receiver, monkeypatch):
    with Receiver() as elsewhere:
        monkeypatch.setenv("http_proxy", elsewhere.url)
        monkeypatch.setenv("no_proxy", "")
        receiver.answers(307, location=elsewhere.url)
        assert post(receiver).error == "answered 307; redirects are not followed"
        assert (len(receiver.posts), elsewhere.posts) == (1, [])


def test_unreadable_authorities_are_named(receiver, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "missing.pem"))
    monkeypatch.setattr(courier, "_trust", courier._trust.__wrapped__)
    assert "SSL_CERT_FILE" in post(receiver).error


def test_an_endless_answer_is_not_read_to_its_end(receiver, monkeypatch):
    monkeypatch.setattr(courier, "ANSWER_SECONDS", 600)

    def endless(handler, _):
        handler.reply(200, content_length=10**15)
        while True:
            handler.wfile.write(bytes(4_096))

    receiver.answer = endless
    assert post(receiver).error is None


def test_an_answer_that_drips_or_breaks_is_a_failure(receiver, monkeypatch):
    def drip(handler, _):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nx: ")
        while not receiver.free.wait(0.02):
            handler.wfile.write(b"x")

    receiver.answer = lambda handler, _: setattr(handler, "close_connection", True)
    assert post(receiver)[:2] == ("the connection broke before an answer", True)
    monkeypatch.setattr(courier, "ANSWER_SECONDS", 0.2)
    receiver.answer = drip
    assert post(receiver)[:2] == ("no answer within 0.2 s", True)


def test_an_event_in_flight_survives_a_killed_server(trained, tmp_path, listen):
    with fresh_site("sqlite", tmp_path) as site:
        site.install(trained)
        receiver = listen(site)
        receiver.hangs()
        with Process(site) as server, Client(server.port, site.key()) as client:
            client.score(suspect())
            wait_until(lambda: receiver.posts)
        receiver.free.set()
        with site.database.write() as connection:
            lapsed = time.time() + delivering.LEASE_SECONDS
            assert [endpoints.ready(connection, at) for at in (time.time(), lapsed)] == [[], [receiver.id]]
            endpoints.change(connection, receiver.id, leased_until=1)
        drain(site)
        assert (receiver.story, len(set(receiver.ids))) == (["alert", "alert"], 1)

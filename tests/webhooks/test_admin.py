import pytest

from claimtriage.errors import InputError
from claimtriage.service.notifying.webhooks import checked_url
from tests.support.claims import suspect
from tests.support.commands import output, printed_json, run
from tests.support.servers import bearer, body, problem, refused_fields, wait_until
from tests.webhooks.receiver import Receiver, backlog, one_round, score, set_policy


def test_an_admin_manages_webhooks_over_http(site, api):
    with Receiver() as receiver:
        added = body(api.post("/webhooks", json={"url": receiver.url}), 201)
        receiver.secret, path = added.pop("secret"), f"/webhooks/{added['id']}"
        assert (api.read("/webhooks"), added["events"]) == ([added], ["alert", "verdict"])
        assert "already has this URL" in problem(api.post("/webhooks", json={"url": receiver.url}), 409)
        assert refused_fields(api.post("/webhooks", json={"url": receiver.url, "events": []})) == ["events"]
        assert refused_fields(api.post("/webhooks", json={"url": receiver.url, "events": ["x"]})) == ["events"]
        assert body(api.post(f"{path}/test")) == {"delivered": True, "error": None}

        other = bearer(site.key("investigator"))
        for request in (
            "GET /webhooks",
            "POST /webhooks",
            f"DELETE {path}",
            f"POST {path}/test",
            f"GET {path}/failures",
            f"POST {path}/redeliver",
        ):
            problem(api.request(*request.split(), headers=other), 403)

        receiver.answers(500)
        claim_id = api.score(suspect())["claim_id"]
        assert wait_until(lambda: api.read(f"{path}/failures"))[0]["claim_id"] == claim_id
        receiver.answers(200)
        body(api.post(f"{path}/redeliver"))
        wait_until(lambda: api.read("/webhooks")[0]["last_delivered_at"])
        assert receiver.story[:3] == ["test", "alert", "alert"]
        assert api.delete(path).status_code == 204
        assert api.read("/webhooks") == []
        for gone in path, f"/webhooks/{10**30}":
            problem(api.delete(gone), 404)


def test_an_admin_manages_webhooks_by_command(site):
    with Receiver() as receiver:
        receiver.secret = output(site, "webhooks", "add", receiver.url, "--event", "alert").strip()
        output(site, "webhooks", "test", 1)
        receiver.answers(401)
        assert run(site, "webhooks", "test", 1).err == "error: webhook 1: answered 401"
        score(site, suspect(claim_id="C1"))
        one_round(site)
        (listed,) = printed_json(site, "webhooks", "list")
        assert (listed["events"], listed["waiting"], listed["last_error"]) == (["alert"], 1, "answered 401")
        assert "whsec" not in output(site, "webhooks", "list") + str(listed)
        assert "C1" in output(site, "webhooks", "failures", 1)
        set_policy(site, observe=True)
        assert "observe mode" in run(site, "webhooks", "test", 1).err
        assert "with 1 undelivered" in run(site, "webhooks", "remove", 1).err
        set_policy(site, observe=False)
        score(site, suspect())
        assert (receiver.story, backlog(site, 1)) == (["test", "test", "alert"], (0, 0))


@pytest.mark.parametrize(
    "url",
    [
        "",
        "claims.invalid/hush",
        "ftp://claims.invalid/hush",
        "https://",
        "https://claims..invalid/hush",
        "https://claims.invalid:99999/hush",
        "https://claims.invalid/hush\r\nx: y",
        "https://claims.invalid/hush\0",
        "https://claims.invalid/hush\ud800",
        "https://claims.invalid/" + "hush" * 1_000,
        "http://claims.invalid/hush",
        "http://localhost.invalid/hush",
        "http://localhost@claims.invalid/hush",
    ],
    ids=lambda url: ascii(url[:40]),
)
def test_a_url_is_refused_by_its_text_and_never_quoted(url):
    with pytest.raises(InputError) as refusal:
        checked_url(url, allow_http=False)
    assert list(refusal.value.fields) == ["url"] and "hush" not in str(refusal.value)


def test_plain_http_is_for_loopback_or_by_choice():
    for url in "https://claims.invalid/a?b=c", "http://localhost:9/", "http://127.0.0.1:9/", "http://[::1]:9/":
        assert checked_url(url, allow_http=False) == url
    assert checked_url(" HTTP://Claims.invalid ", allow_http=True) == "http://claims.invalid/"

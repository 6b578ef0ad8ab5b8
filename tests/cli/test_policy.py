import os
import pwd

import polars as pl
import pytest

from claimtriage.service.policy.policies import ABOUT
from tests.support.claims import AVERAGE_CLAIM, INVESTIGATION, honest, suspect, without
from tests.support.commands import output, printed_json, run, score_file


def test_a_running_worker_takes_new_costs_and_keeps_the_others(site, api):
    assert api.score(honest())["policy_version"] == "1"
    for _ in range(2):  # the same costs again make no version
        output(site, "policy", "set", "--investigation", 300, "--recovery-rate", 0.5)
    costs = {"investigation": 300, "average_claim": AVERAGE_CLAIM, "recovery_rate": 0.5}
    assert printed_json(site, "policy", "show").items() >= ({"version": "2"} | costs).items()
    reply = api.score(honest(amount=1500))
    assert (reply["policy_version"], reply["threshold"]) == ("2", pytest.approx(0.4))


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ((), "--investigation"),
        (("--investigation", 0), "investigation"),
        (("--average-claim", "nan"), "average_claim"),
        (("--investigation", 5, "--recovery-rate", 80), "recovery_rate"),
    ],
)
def test_impossible_costs_change_nothing(shared_site, options, named):
    result = run(shared_site, "policy", "set", *options)
    assert result.code == 1 and named in result.err
    assert printed_json(shared_site, "policy", "show")["investigation"] == INVESTIGATION


def test_there_is_no_policy_before_training(empty_site):
    result = run(empty_site, "policy", "set", "--investigation", 5)
    assert result.code == 1 and "claimtriage train" in result.err


def test_a_change_is_tried_first_and_a_try_saves_nothing(site, api):
    api.batch([suspect(claim_id="big", amount=9000), suspect(), honest()])
    for command in (("try",), ("set", "--dry-run"), ("set",)):
        assert api.read("/policy")["version"] == "1"
        printed = " ".join(output(site, "policy", *command, "--capacity", 1, "--due-days", 3).split())
        assert "Tried on 3 stored decisions" in printed and "Alerts 2 1 -1" in printed
        assert "1 decision would change: 0 to investigate, 1 to auto-accept." in printed
    lifted = printed_json(site, "policy", "set", "--no-capacity", "--observe")
    assert lifted["what_if"]["changed"]["to_investigate"] == 1
    assert lifted["policy"].items() >= {"version": "3", "capacity": None, "observe": True, "due_days": 3}.items()
    assert [one["author"][:4] for one in printed_json(site, "policy", "history")] == ["cli:", "cli:", "test"]
    assert "observe from off to on; capacity from 1 to no limit" in output(site, "policy", "history")


def test_rules_and_lists_by_command_apply_to_a_scored_file_with_no_audit_or_capacity(site):
    for command in (
        ("lists", "set", "makes", "Ford", "Fiat"),
        ("lists", "add", "makes", "Honda", "FIAT"),
        ("lists", "drop", "makes", "ford"),
        ("rules", "set", "watched", "amount < 0"),
        ("rules", "set", "small", "amount < 900", "--accept"),
        ("rules", "set", "watched", "make in makes"),
        ("set", "--audit-share", 1, "--capacity", 1),
    ):
        output(site, "policy", *command)
    assert output(site, "policy", "lists", "show", "makes") == "Fiat\nHonda\n"
    assert "make in makes" in output(site, "policy", "show")
    claims = [honest(make="Honda"), suspect(amount=800), honest(), suspect(), suspect()]
    pl.DataFrame(claims).write_csv(site.folder / "new.csv")
    assert [(row["decision"], row["rule"]) for row in score_file(site, "new.csv")] == [
        ("investigate", "watched"),
        ("auto_accept", "small"),
        ("auto_accept", None),
        *[("investigate", None)] * 2,
    ]
    assert "the nearest is 'watched'" in run(site, "policy", "rules", "remove", "wached").err
    output(site, "policy", "rules", "remove", "watched")
    output(site, "policy", "lists", "remove", "makes")
    shown = printed_json(site, "policy", "show")
    assert ([rule["name"] for rule in shown["rules"]], shown["lists"]) == (["small"], {})


def test_the_whole_policy_goes_through_a_file_and_a_stale_one_is_refused(site):
    file = site.folder / "policy.toml"
    output(site, "policy", "show", "--out", file)
    assert "the policy says this already" in run(site, "policy", "set", "--file", file).err
    file.write_text(
        file.read_text() + "makes = ['Škoda']\n[[rules]]\nname = 'a'\nwhen = 'make in makes'\n", "utf-8-sig"
    )
    output(site, "policy", "set", "--file", file, "--capacity", 9)
    assert "version 2" in run(site, "policy", "set", "--file", file).err
    for version in (1, 2):  # which brings each of them back
        output(site, "policy", "show", "--version", version, "--out", file)
        back = printed_json(site, "policy", "set", "--file", file)["policy"]
        assert without(back, *ABOUT) == without(printed_json(site, "policy", "show", "--version", version), *ABOUT)
    assert (back["version"], back["lists"], back["capacity"]) == ("4", {"makes": ["Škoda"]}, 9)


@pytest.mark.parametrize(
    ("name", "content", "options", "expected"),
    [
        ("a.txt", "\ufeff007\r\n\r\n Smith, J \r\n".encode(), (), ["007", "Smith, J"]),
        ("a.txt", "Škoda".encode("cp1252"), ("--encoding", "cp1252"), ["Škoda"]),
        ("a.csv", b'007\n"Smith, J"\n', (), ["007", "Smith, J"]),
        ("a.csv", b"why;Provider ID\nx;007\ny;\nz;NA\n", ("--column", "provider_id"), ["007", "NA"]),
        ("a.csv", b"why;id\nx;007\n", (), "--column"),
        ("a.csv", b"why,id\nx,007\n", ("--column", "idd"), "the nearest is 'id'"),
        ("a.txt", "Škoda".encode("utf-16"), (), "--encoding"),
        ("a.txt", b"\n", (), "no values"),
    ],
)
def test_a_list_from_a_file(site, name, content, options, expected):
    (site.folder / name).write_bytes(content)
    result = run(site, "policy", "lists", "set", "watched", "--file", name, *options)
    if isinstance(expected, str):
        assert result.code == 1 and expected in result.err
    else:
        assert printed_json(site, "policy", "show")["lists"] == {"watched": expected}


@pytest.mark.parametrize(
    "command",
    [
        ("rules", "set", "a\udc80", "amount > 1"),
        ("rules", "set", "a", "make == '\udc80'"),
        ("lists", "set", "a", "\udc80"),
        ("lists", "set", "\udc80", "a"),
        ("lists", "add", "none", "a"),
        ("set", "--capacity", 1, "--no-capacity"),
        ("set", "--capacity", 1, "--days", 0),
        ("set", "--file", "missing.toml"),
        ("set", "--file", "claimtriage.db"),
        ("show", "--version", 9),
    ],
)
def test_a_mistake_gets_a_message_and_changes_nothing(shared_site, command):
    result = run(shared_site, "policy", *command)
    assert result.code == 1 and result.err.startswith("error: ")
    assert printed_json(shared_site, "policy", "show")["version"] == "1"


def test_a_change_names_its_user_where_no_shell_has_set_one(site, monkeypatch):
    """As under cron, and in a container."""
    for name in ("LOGNAME", "USER", "LNAME", "USERNAME"):
        monkeypatch.delenv(name, raising=False)
    output(site, "policy", "set", "--due-days", 3)
    assert printed_json(site, "policy", "history")[0]["author"] == f"cli:{pwd.getpwuid(os.getuid()).pw_name}"


def test_a_list_that_a_rule_reads_is_not_removed(site):
    output(site, "policy", "lists", "set", "watched", "Ford")
    output(site, "policy", "rules", "set", "Watched", "make in watched")
    assert "rule 'Watched' reads the list 'watched'" in run(site, "policy", "lists", "remove", "watched").err

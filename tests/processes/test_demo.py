import json
import os
import re
import shutil
import socket
import subprocess

import pytest

from tests.support.commands import run
from tests.support.servers import HOST, Client, Process, fresh_site, wait_until


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_the_printed_key_and_curl_line_work_on_a_lived_in_queue_whose_state_is_apart(tmp_path):
    with fresh_site("sqlite", tmp_path) as site, Process(site, "demo") as demo:
        line = wait_until(lambda: re.search("^curl .*\n", demo.out.read_text(), re.MULTILINE))[0]
        printed = demo.out.read_text()
        with Client(demo.port, re.search(r"Admin key: (\S+)", printed)[1]) as api:
            waiting, closed = (api.read("/cases", status=status, limit=1000)["items"] for status in ("open", "closed"))
        called = subprocess.run(line, shell=True, env=os.environ | {"no_proxy": "*"}, capture_output=True, check=True)
    reply = json.loads(called.stdout)
    assert (reply["claim_id"], reply["decision"], reply["basis"]) == ("DEMO-1", "investigate", "cost")
    assert f"http://{HOST}:{demo.port}/console" in printed and "synthetic" in printed
    assert {"audit", "rule", "duplicate"} <= {mark for case in waiting + closed for mark in case["marks"]}
    assert {case["overdue"] for case in waiting} == {True, False}
    assert {bool(case["assignee"]) for case in waiting} == {True, False}
    assert len({case["closed_at"][:10] for case in closed}) > 20
    assert all(case["opened_at"] < case["closed_at"] for case in closed)
    assert (tmp_path / "claimtriage-demo" / "claimtriage.db").is_file()
    assert not (tmp_path / "claimtriage.db").exists() and not site.models_dir.exists()


def test_a_port_in_use_is_refused_before_any_work(tmp_path):
    with fresh_site("sqlite", tmp_path) as site, socket.create_server((HOST, 0)) as taken:
        result = run(site, "demo", "--port", taken.getsockname()[1])
    assert result.code and "--port" in result.err and not result.out
    assert not (tmp_path / "claimtriage-demo").exists()

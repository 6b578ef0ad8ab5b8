"""The OpenAPI document is good to generate from."""

import json
import os
import re
import subprocess
import venv

import pytest

from tests.support.claims import suspect
from tests.support.databases import lacking

GENERATOR = "openapi-python-client==0.29.1"
USE = """
import json, sys
from generated import AuthenticatedClient
from generated.api.claims import get_decision, post_feedback
from generated.api.policy import patch_policy
from generated.api.scoring import score, score_batch
from generated.models import Claim, Feedback, FeedbackVerdict, PolicyPatch

url, key, sent = sys.argv[1:]
client = AuthenticatedClient(url, key, raise_on_unexpected_status=True, httpx_args={"trust_env": False})
claim, bad = Claim(**json.loads(sent)), Claim(**json.loads(sent) | {"amount": "lots"})
reply = score.sync(client=client, body=claim)
post_feedback.sync(client=client, body=Feedback(FeedbackVerdict.FRAUD, decision_id=reply.decision_id, note="Staged"))
seen = {
    "decision": reply.decision,
    "verdict": get_decision.sync(reply.decision_id, client=client).verdicts[0].verdict,
    "refused": score.sync(client=client, body=bad).errors[0].field,
    "batch": [type(item).__name__ for item in score_batch.sync(client=client, body=[claim, bad])],
    "recovery_rate": patch_policy.sync(client=client, body=PolicyPatch(due_days=3)).recovery_rate,
}
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def database_kind():
    return "sqlite"


@pytest.fixture(scope="module")
def generator(request):
    """Its own environment, since it needs an older typer than ours. pytest's cache keeps it for the next run."""
    home = request.config.cache.mkdir(GENERATOR)
    if not (ready := home / "ready").exists():
        venv.create(home, clear=True, symlinks=True, with_pip=True)
        install = [home / "bin/python", "-m", "pip", "install", "--no-compile", GENERATOR]
        if (done := subprocess.run(install, capture_output=True, text=True)).returncode:
            lacking(f"{GENERATOR} could not be installed: {done.stderr[-500:]}")
        ready.touch()
    return home / "bin"


def test_a_generated_client_scores_a_claim_and_posts_a_verdict(shared_api, generator, tmp_path):
    def run(*command):
        environment = os.environ | {"PATH": f"{generator}{os.pathsep}{os.environ['PATH']}"}
        done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (tmp_path / "openapi.json").write_bytes(shared_api.get("/openapi.json").content)
    options = "--path", "openapi.json", "--meta", "none", "--output-path", "generated", "--fail-on-warning"
    run(generator / "python", "-m", "openapi_python_client", "generate", *options)
    claim, key = suspect(), shared_api.headers["Authorization"].split()[1]
    assert json.loads(run(generator / "python", "-c", USE, str(shared_api.base_url), key, json.dumps(claim))) == {
        "decision": "investigate",
        "verdict": "fraud",
        "refused": "amount",
        "batch": ["Reply", "Problem"],
        "recovery_rate": 0.8,  # a patch leaves alone what it does not name
    }
    assert [verdict["note"] for verdict in shared_api.claim(claim["claim_id"])["verdicts"]] == ["Staged"]


def test_every_operation_and_schema_has_a_name_of_its_own(shared_api):
    document = shared_api.read("/openapi.json")
    operations = [operation for path in document["paths"].values() for operation in path.values()]
    assert len({operation["operationId"] for operation in operations}) == len(operations)
    assert {tag for operation in operations for tag in operation["tags"]} == {tag["name"] for tag in document["tags"]}
    # Pydantic gives two classes of one name their modules' names.
    assert [name for name in document["components"]["schemas"] if not name.isalpha()] == []
    for kind, name in re.findall(r'"#/components/(\w+)/([^"]+)"', json.dumps(document)):
        assert name in document["components"][kind]


def test_the_manual_lists_every_route(shared_api, request):
    manual = (request.config.rootpath / "docs/api.md").read_text()
    listed = set(re.findall(r"`((?:GET|POST|PUT|PATCH|DELETE) /[^`?]*)", manual))
    paths = shared_api.read("/openapi.json")["paths"]
    assert listed == {f"{method.upper()} {path}" for path in paths for method in paths[path]}

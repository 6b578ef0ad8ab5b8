"""Deployments, and real servers on them: in a thread, or in processes of their own."""

import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from urllib.parse import quote

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families

from claimtriage.api.app import create_app
from claimtriage.api.server import HTTP
from claimtriage.service import access
from claimtriage.service.deployment import Deployment
from claimtriage.service.learning import versions
from claimtriage.settings import Settings
from tests.support.databases import fresh_database

HOST = "127.0.0.1"
PATIENCE = 120  # seconds; only a failing test waits this long


class Site(Deployment):
    """A deployment that remembers where it is, so that servers can be started on it."""

    def __init__(self, url, folder):
        self.folder, self.settings = folder, Settings(database_url=url, models_dir=folder / "models")
        self.environment = {"CLAIMTRIAGE_DATABASE_URL": url, "CLAIMTRIAGE_MODELS_DIR": str(self.settings.models_dir)}
        super().__init__(self.settings)

    def install(self, trained):
        return versions.register(self, trained.files, trained.policy, "test")[0]

    def key(self, role="admin", name=None):
        return access.create_key(self.database, name or role, access.Role(role))


@contextmanager
def fresh_site(kind, folder):
    folder.mkdir(exist_ok=True)
    with fresh_database(kind, folder) as url, closing((site := Site(url, folder)).database):
        yield site


class Client(httpx.Client):
    """Its named methods expect success and return the JSON."""

    def __init__(self, port, key=None):
        super().__init__(
            base_url=f"http://{HOST}:{port}", headers=bearer(key), timeout=PATIENCE, trust_env=False, verify=False
        )
        self.port = port

    def score(self, claim, **options):
        return body(self.post("/score", json=claim, **options))

    def batch(self, claims, **options):
        return body(self.post("/score/batch", json=claims, **options))

    def verdict(self, claim_id, verdict, headers=None, **details):
        feedback = {"claim_id": claim_id, "verdict": verdict, **details}
        return body(self.post("/feedback", json=feedback, headers=headers), 201)

    def read(self, path, **parameters):
        return body(self.get(path, params=parameters))

    def claim(self, claim_id):
        return self.read(f"/claims/{quote(claim_id, safe='')}")

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").raise_for_status().text)
        samples = [sample for family in families for sample in family.samples if sample.name == f"claimtriage_{name}"]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    @contextmanager
    def begin_post(self, path, length):
        """A socket on which a request's head has been sent, and the status of the first answer to it."""
        head = {"Host": HOST, "Authorization": self.headers["Authorization"], "Content-Length": length}
        lines = [f"POST {path} HTTP/1.1", "Expect: 100-continue", *(f"{name}: {head[name]}" for name in head), "\r\n"]
        with socket.create_connection((HOST, self.port), PATIENCE) as connection:
            connection.sendall("\r\n".join(lines).encode())
            yield connection, status_on(connection)


def status_on(connection):
    """Reads one head and no further, since another may follow it."""
    with connection.makefile("rb", buffering=0) as stream:
        first, *_ = itertools.takewhile(bytes.strip, stream)
    return int(first.split()[1])


def bearer(key):
    return {"Authorization": f"Bearer {key}"} if key else {}


def once(key):
    return {"Idempotency-Key": key}


def body(response, status=200):
    assert response.status_code == status, response.text
    return response.json()


def problem(response, status):
    """The detail of an RFC 9457 document."""
    document = body(response, status)
    assert response.headers["content-type"] == "application/problem+json"
    assert document["status"] == status and document["title"] and document["type"], document
    assert ("retry-after" in response.headers) == (status == 503)
    return document["detail"]


def refused_fields(response):
    problem(response, 422)
    return [error["field"] for error in response.json()["errors"]]


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def at_once(function, items):
    items = list(items)
    start = threading.Barrier(len(items))

    def call(item):
        start.wait()
        return function(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(call, items))


@contextmanager
def serving(site, key=None, port=0):
    """A client of a server that runs in a thread."""
    server = uvicorn.Server(uvicorn.Config(create_app(site.settings), log_config=None, **HTTP))
    with socket.create_server((HOST, port)) as listener, Client(listener.getsockname()[1], key) as client:
        thread = threading.Thread(target=server.run, args=([listener.dup()],), daemon=True)
        thread.start()
        try:
            wait_until(lambda: server.started or not thread.is_alive())
            assert server.started
            yield client
        finally:
            server.should_exit = True
            thread.join()


def free_port():
    with socket.create_server((HOST, 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def command_line(*arguments, prelude=""):
    """The prelude is Python that the process runs first, to shorten a timeout or to stop at a chosen point."""
    start = ["-c", f"{prelude}\nfrom claimtriage.cli import main\nmain()"] if prelude else ["-m", "claimtriage"]
    return [sys.executable, *start, *map(str, arguments)]


class Process(subprocess.Popen):
    """`claimtriage serve` or `demo`, ready for requests. Its workers end with the `with` block."""

    def __init__(self, site, command="serve", workers=1, port=None, prelude=""):
        self.port = port or free_port()
        self.out, self.err, self.temporary = (site.folder / f"{self.port}.{name}" for name in ("out", "err", "tmp"))
        self.temporary.mkdir(exist_ok=True)
        self.workers, options = workers, ["--workers", str(workers)] if workers > 1 else []
        with self.out.open("w") as out, self.err.open("w") as err:
            super().__init__(
                command_line(command, "--port", self.port, *options, prelude=prelude),
                cwd=site.folder,
                env=os.environ | site.environment | {"TMPDIR": str(self.temporary)},
                stdout=out,
                stderr=err,
                start_new_session=True,
            )

    def __enter__(self):
        try:
            wait_until(lambda: self.poll() is not None or self.logged("startup complete") >= self.workers)
            assert self.poll() is None, self.err.read_text()
            wait_until(lambda: listens(self.port))
        except BaseException:
            self.kill_all()
            raise
        return self

    def __exit__(self, *_):
        self.kill_all()

    def kill_all(self):
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()

    def logged(self, text):
        return self.err.read_text().count(text)

    def log(self, event=None):
        lines = map(json.loads, self.err.read_text().split("\n")[:-1])
        return [line for line in lines if event in (None, line["event"])]

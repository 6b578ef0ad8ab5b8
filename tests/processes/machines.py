"""What a fault needs of its own: a PostgreSQL cluster, a small disk, and a network that can fail."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
import sqlalchemy as sa

from tests.support.databases import lacking
from tests.support.servers import HOST, free_port


def program(name):
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])]
    return shutil.which(name, path=os.pathsep.join(folders)) or lacking(f"needs the program {name}")


class Cluster:
    """PostgreSQL refuses to run as root, and its own user cannot enter pytest's folders."""

    def __enter__(self):
        initdb, password = program("initdb"), secrets.token_hex()
        self.user = {"user": "postgres"} if os.geteuid() == 0 else {}
        self.folder, self.port = Path(tempfile.mkdtemp(prefix="claimtriage-cluster-", dir="/tmp")), free_port()
        self.url = f"postgresql://owner:{password}@{HOST}:{self.port}/postgres"
        self.own(self.folder)
        (self.folder / "password").write_text(password)
        self._run(initdb, "-U", "owner", "--auth=scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-sync")
        self.start()
        return self

    def __exit__(self, *_):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self.folder)

    def own(self, path):
        if self.user:
            shutil.chown(path, **self.user)

    def start(self):
        options = f"-h {HOST} -p {self.port} -k {self.folder}"
        self._run(program("pg_ctl"), "start", "--timeout=120", "--log=log", "--options", options)

    def stop(self, mode):
        self._run(program("pg_ctl"), "stop", "--timeout=120", "--mode", mode)

    def administer(self, sql):
        address = sa.make_url(self.url).set(drivername="postgresql+psycopg")
        with sa.create_engine(address, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect() as connection:
            connection.exec_driver_sql(sql)

    def _run(self, *command):
        subprocess.run([*command, "--pgdata=data"], cwd=self.folder, check=True, stdout=subprocess.DEVNULL, **self.user)


@contextmanager
def small_disk(folder, megabytes):
    folder.mkdir()
    command = ["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", folder]
    if not shutil.which("mount") or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a tmpfs; the test with a limit on file size needs none")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    """Returns the file that takes all the room."""
    with (disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(65_536))
    return disk / "filler"


class Relay:
    """Carries connections to a database. A silenced one stays open for good and carries nothing, like a hung proxy."""

    def __init__(self, url):
        address = sa.make_url(url)
        if not address.host:
            pytest.skip("needs a PostgreSQL that is reached over TCP")
        self._target, self._listener = (address.host, address.port or 5432), socket.create_server((HOST, 0))
        through = address.set(host=HOST, port=self._listener.getsockname()[1])
        options = {"connect_timeout": "2", "sslmode": "disable"}
        self.url = through.update_query_dict(options).render_as_string(hide_password=False)
        self.silent, self._sockets, self._silenced, self._trap = False, [self._listener], set(), None

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        for one in self._sockets:
            _hang_up(one)
            one.close()

    def silence(self):
        """Connections that are made before `silent` is reset are silenced too."""
        self.silent = True
        self._silenced.update(self._sockets)

    def lose_answer_to(self, marker, how):
        """The next commit after a statement with this marker arrives, but its answer does not."""
        self._trap = marker, how

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(self._target)
                self._sockets += client, server
                if self.silent:
                    continue
                for ends in ((client, server, True), (server, client, False)):
                    ends[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink, asking):
        marked = False
        with suppress(OSError):
            while (data := source.recv(65_536)) and source not in self._silenced:
                marked |= asking and bool(self._trap) and self._trap[0] in data
                if marked and b"COMMIT" in data:
                    (_, how), self._trap = self._trap, None
                    self._silenced.update((source, sink))
                    if how == "cut":
                        _hang_up(source)
                sink.sendall(data)
        if source not in self._silenced:
            _hang_up(sink)


def _hang_up(connection):
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)

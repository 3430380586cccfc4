"""A real PostgreSQL server on 127.0.0.1, from Debian's binaries. tests/conftest.py gives every test its fixtures."""

import atexit
import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import pytest

from tests.support.system import require_program

# Stores are opened with a password that the server asks for, so code that loses it or shows it fails a test.
PASSWORD = "sesame-7f3a9c"
_ACCESS = "host all poly 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 password\n"
_HASTY = {"fsync": "off", "full_page_writes": "off", "autovacuum": "off", "wal_level": "minimal", "max_wal_senders": 0}


class Postgres:
    """One that is not `durable` never syncs. It outlives a crash of its own, but not one of the machine."""

    def __init__(self, durable=False):
        installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), key=lambda path: float(path.parts[-3]))
        self._programs = Path(require_program(str(installed[-1]) if installed else "pg_ctl")).parent
        # It refuses to run as root, and another user cannot enter pytest's folders.
        self._user = "nobody" if os.geteuid() == 0 else None
        self._folder = Path(tempfile.mkdtemp(prefix="polynb-postgres-"))
        self._settings = {"listen_addresses": "127.0.0.1", "unix_socket_directories": "''"} | (
            {} if durable else _HASTY
        )
        self._admin = None
        if self._user:
            shutil.chown(self._folder, self._user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._run("initdb", "--username=poly", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync")
        (self._folder / "data" / "pg_hba.conf").write_text(_ACCESS)
        self.start()
        self.execute(f"SET password_encryption = md5; CREATE ROLE keeper LOGIN PASSWORD '{PASSWORD}'")

    def start(self):
        options = " ".join([f"-p {self.port}", *(f"-c {name}={value}" for name, value in self._settings.items())])
        self._run("pg_ctl", "start", "--wait", f"--log={self._folder / 'log'}", f"--options={options}")

    def stop(self, mode="fast"):
        """The mode `immediate` is a crash: the next start recovers from the log."""
        if self._admin:
            self._admin.close()
            self._admin = None
        self._run("pg_ctl", "stop", "--wait", f"--mode={mode}")

    def restart(self, mode="fast"):
        self.stop(mode)
        self.start()

    def close(self):
        try:
            if (self._folder / "data" / "postmaster.pid").exists():
                self.stop("immediate")
        finally:
            shutil.rmtree(self._folder)

    def url(self, database="postgres"):
        """As the superuser, who needs no password."""
        return f"postgresql://poly@127.0.0.1:{self.port}/{database}"

    def execute(self, statement, parameters=None):
        """As the superuser. It gives the rows, if there are any."""
        import psycopg

        self._admin = self._admin or psycopg.connect(self.url(), autocommit=True)
        cursor = self._admin.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else None

    def fresh_store(self):
        """The address of an empty schema, for a user with no other rights."""
        name = f"store_{secrets.token_hex(8)}"
        self.execute(f"CREATE SCHEMA {name} AUTHORIZATION keeper")
        return self.address_of(name)

    def address_of(self, schema):
        return f"postgresql://keeper:{PASSWORD}@127.0.0.1:{self.port}/postgres?options=-csearch_path%3D{schema}"

    def _run(self, program, *arguments):
        command = [self._programs / program, *arguments, f"--pgdata={self._folder / 'data'}"]
        done = subprocess.run(command, user=self._user, cwd=self._folder, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr


@cache
def shared_server():
    """One for the whole process. A test that stops it must start it again."""
    server, owner = Postgres(), os.getpid()
    atexit.register(lambda: os.getpid() == owner and server.close())
    return server


@pytest.fixture(scope="session")
def postgres():
    return shared_server()


@pytest.fixture
def private_postgres():
    """A server that the test may stop and restart."""
    server = Postgres()
    yield server
    server.close()


@pytest.fixture
def database(postgres):
    """The URL of an empty database."""
    name = f"test_{secrets.token_hex(8)}"
    postgres.execute(f"CREATE DATABASE {name}")
    return postgres.url(name)

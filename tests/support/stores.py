"""Runs a test once on SQLite and once on PostgreSQL.

A test does so by asking for `stores` or `address`, or all those of a module by `pytestmark = on_both`. A `Rig` that is
given no store follows. In the runtime's folders, a test that opens stores on SQLite alone must say why.
"""

import json
import shutil
from collections import defaultdict

import pytest

from polynb.trust.addresses import is_postgres
from tests.support import databases
from tests.support.postgres import shared_server

RUNTIME_FOLDERS = {"runtime", "journal", "capabilities", "models", "grants", "sources", "channels"}

on_both = pytest.mark.usefixtures("stores")
no_store = pytest.mark.no_store
sqlite_only = pytest.mark.sqlite_only
postgres_only = pytest.mark.postgres_only

_in_use = []
_spare = []
_warm = defaultdict(list)


class _Stores:
    def __init__(self, folder, opened):
        self._folder, self._opened, self.given = folder, opened, 0

    def set_in(self, project, address=None):
        """Gives the project's manifest that store or a fresh one, and gives its address."""
        address = address or self.fresh()
        manifest = json.loads((project / "poly.json").read_text())
        manifest["run"]["store"] = address
        (project / "poly.json").write_text(json.dumps(manifest))
        return address

    def recycle(self):
        """Closes each store that the test has opened, and takes back each address."""
        while self._opened:
            self._opened.pop().close()


class Files(_Stores):
    kind = "sqlite"

    def pick(self, sqlite, postgres):
        return sqlite

    def unmade(self):
        """An address at which there is no store yet."""
        self.given += 1
        return f"sqlite:{self._folder() / 'store.sqlite'}"

    fresh = unmade

    def scratch(self):
        """For a store that nobody else opens."""
        return "memory"

    def copy(self, source):
        address = self.unmade()
        shutil.copy(databases.path_of(source), databases.path_of(address))
        return address


class Schemas(_Stores):
    """Making the tables costs many times what emptying them does, so a schema serves one test after another."""

    kind = "postgres"

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self._server, self._borrowed = shared_server(), []

    def pick(self, sqlite, postgres):
        return postgres

    def unmade(self):
        self.given += 1
        return self._server.fresh_store()

    def fresh(self):
        """The address of a store with nothing in it."""
        from polynb.runtime.store import Store

        self.given += 1
        if _spare:
            databases.empty(address := _spare.pop())
        else:
            Store(address := self._server.fresh_store()).close()
        self._borrowed.append(address)
        return address

    scratch = fresh

    def keep_warm(self, patch):
        """A store on a borrowed schema takes over the engine of one that was closed there.

        New connections and newly compiled statements would cost more than most tests do. `unmade` stores are cold.
        """
        from polynb.runtime.databases.postgres import Postgres

        make, close, shelves = Postgres.__init__, Postgres.close, {}

        def taking(database, given, **options):
            make(database, given, **options)
            if given in self._borrowed:
                shelves[database] = shelf = _warm[given, *options.values()]
                if shelf:
                    database._server, database.engine = shelf.pop()

        def leaving(database):
            if (shelf := shelves.pop(database, None)) is not None:
                shelf.append((database._server, database.engine))
                database._closed = True
            elif not database._closed:
                close(database)

        patch.setattr(Postgres, "__init__", taking)
        patch.setattr(Postgres, "close", leaving)

    def copy(self, source):
        databases.copy_rows(source, address := self.fresh())
        return address

    def recycle(self):
        super().recycle()
        _spare.extend(self._borrowed)
        self._borrowed.clear()


_KINDS = {each.kind: each for each in (Files, Schemas)}


def scratch():
    """An empty store on the running test's database. Outside such a test it is in memory."""
    return _in_use[-1].scratch() if _in_use else "memory"


def pytest_configure(config):
    for marker in (
        "no_store: it opens no store, so it runs once though its module runs on both databases",
        "sqlite_only(reason): it is about SQLite itself",
        "postgres_only(reason): it is about PostgreSQL itself",
    ):
        config.addinivalue_line("markers", marker)


def pytest_generate_tests(metafunc):
    marked = metafunc.definition.get_closest_marker
    chosen = any("stores" in each.args[0] for each in metafunc.definition.iter_markers("parametrize"))
    if "stores" in metafunc.fixturenames and not chosen and not marked("no_store"):
        metafunc.parametrize("stores", [kind for kind in _KINDS if marked(f"{kind}_only")] or _KINDS, indirect=True)


@pytest.fixture(autouse=True)
def opened_stores(request):
    """Those that the test opens in this process, if it is one of the runtime's."""
    if "stores" not in request.fixturenames and request.path.parent.name not in RUNTIME_FOLDERS:
        yield None
        return

    from polynb.runtime.store import Store

    opened, addresses, make = [], [], Store.__init__

    def noting(store, *arguments, **options):
        make(store, *arguments, **options)
        opened.append(store)
        addresses.append(store.address)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Store, "__init__", noting)
        yield opened
    on_sqlite = getattr(request.node, "callspec", None) and request.node.callspec.params.get("stores") == "sqlite"
    reason = request.node.get_closest_marker("sqlite_only")
    if addresses and not (reason.args if reason else on_sqlite or any(map(is_postgres, addresses))):
        pytest.fail("its stores are all on SQLite: take them from `stores`, or give a reason with `sqlite_only`")


@pytest.fixture
def stores(request, opened_stores, tmp_path_factory):
    if request.node.get_closest_marker("no_store"):
        yield None
        return
    stores = _KINDS[request.param](lambda: tmp_path_factory.mktemp("store"), opened_stores)
    with pytest.MonkeyPatch.context() as patch:
        if stores.kind == "postgres":
            stores.keep_warm(patch)
        _in_use.append(stores)
        yield stores
        _in_use.pop()
        stores.recycle()
    if stores.kind == "postgres" and not stores.given:
        pytest.fail("it took no store, so it need not run twice: mark it `no_store`")


@pytest.fixture
def address(stores):
    return stores.fresh()

"""The release's local cache is carried over, and what it uploaded to a server can be read."""

import gzip
import json
import sqlite3
import subprocess
import threading
from contextlib import closing
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from usage import COMMAND, WRITTEN, new_project, run

from spvforge.build import history, records
from spvforge.build.jobs import Job
from spvforge.build.unit import Unit
from spvforge.config.recipe import Recipe
from spvforge_cache import version1
from spvforge_cache.database import Database
from spvforge_cache.local import LocalStore
from spvforge_cache.remote import RemoteStore

DATABASE = gzip.decompress((WRITTEN / "spvforge.db.gz").read_bytes())
ENTRIES = 8  # for each of two sources: its history, .spv, .json and .o
BUILD = [*COMMAND, "compile", "kernels.mlir", "--emit", "spv,json", "--symbol-prefix", "v1_kernels_", "--explain"]


@pytest.fixture
def project(tmp_path):
    folder = new_project(tmp_path)
    (folder / "cache").mkdir()
    (folder / "cache/spvforge.db").write_bytes(DATABASE)
    return folder


def execute(project, statement):
    with closing(sqlite3.connect(project / "cache/spvforge.db", isolation_level=None)) as connection:
        return connection.execute(statement).fetchall()


def values(project):
    """After five bytes of magic and a checksum, each entry has its value."""
    return {key: entry[37:] for key, entry in execute(project, "SELECT key, entry FROM entries")}


def entries(project, *flags):
    return json.loads(run(project, *COMMAND, "cache", "stats", "--json", *flags))["entries"]


def open_store(project, warn=pytest.fail, max_size=1 << 30):
    return closing(LocalStore(str(project / "cache"), max_size, False, warn))


def test_each_value_is_carried_over(project):
    stored = values(project)
    with open_store(project) as store:
        assert store.usage()[0] == len(stored) == ENTRIES
    (project / "cache/spvforge.db").unlink()
    with open_store(project) as store:
        assert store.get(stored) == stored
    assert any(value.endswith((WRITTEN / "kernels.o").read_bytes()) for value in stored.values())


def test_the_old_file_is_unchanged_until_the_cache_is_cleared(project):
    assert run(project, *BUILD).splitlines()[0] == "kernels.mlir: compiled: new compiler"
    assert entries(project) == ENTRIES + 2
    assert "from the local cache" in run(project, *BUILD)
    assert f"{ENTRIES + 2} entries are sound, 0 damaged" in run(project, *COMMAND, "cache", "verify")
    run(project, *COMMAND, "cache", "prune", "--cache-max-size", "0")
    assert entries(project) == 0  # They are carried over only once.
    (project / "cache/spvforge.store/cache.db").write_bytes(b"garbage" * 1000)
    assert "starts afresh" in run(project, *BUILD)
    assert sorted(path.name for path in (project / "cache").iterdir()) == ["spvforge.db", "spvforge.store"]
    assert (project / "cache/spvforge.db").read_bytes() == DATABASE
    run(project, *COMMAND, "cache", "clear")
    assert list((project / "cache").iterdir()) == []


def test_times_of_use_are_carried_over(project):
    execute(project, "UPDATE uses SET time = 4e9")
    execute(project, "UPDATE uses SET time = 1e9 WHERE key IN (SELECT key FROM entries LIMIT 3)")
    assert "removed 3 entries" in run(project, *COMMAND, "cache", "prune", "--unused-since", "2020-01-01")


def test_read_only_mode_reads_it_in_place(project):
    assert entries(project, "--cache-read-only") == ENTRIES
    assert run(project, *BUILD, "--cache-read-only").splitlines()[0] == "kernels.mlir: compiled: new compiler"
    assert f"{ENTRIES} entries are sound" in run(project, *COMMAND, "cache", "verify", "--cache-read-only")
    assert {path.name: path.read_bytes() for path in (project / "cache").iterdir()} == {"spvforge.db": DATABASE}
    assert entries(project) == entries(project, "--cache-read-only") == ENTRIES


def test_what_a_running_build_has_only_logged_is_carried_over(project):
    with closing(sqlite3.connect(project / "cache/spvforge.db", isolation_level=None)) as release:
        rows = release.execute("SELECT key, entry FROM entries").fetchall()
        release.executescript("DELETE FROM entries; PRAGMA wal_checkpoint(TRUNCATE)")
        release.executemany("INSERT INTO entries VALUES (?, ?)", rows)
        release.execute("BEGIN EXCLUSIVE")
        assert entries(project) == ENTRIES


def test_builds_at_once_carry_it_over_once(project):
    build = [*BUILD, "--cache-dir", "cache"]
    processes = [subprocess.Popen(build, cwd=project, stdout=subprocess.PIPE, text=True) for _ in range(6)]
    reasons = {process.communicate(timeout=120)[0].splitlines()[0].partition(": ")[2] for process in processes}
    assert {"compiled: new compiler"} <= reasons <= {"compiled: new compiler", "from the local cache"}
    assert entries(project) == ENTRIES + 2


def test_an_interrupted_carrying_over_goes_on_where_it_stopped(project, monkeypatch):
    def carry_over_one_step(database, start, end, found):
        if start:
            raise KeyboardInterrupt
        carry_over(database, start, end, found)

    carry_over, stored = Database.carry_over, values(project)
    monkeypatch.setattr(version1, "_ROWS_PER_STEP", 3)
    with monkeypatch.context() as patch, open_store(project) as store, pytest.raises(KeyboardInterrupt):
        patch.setattr(Database, "carry_over", carry_over_one_step)
        store.get(stored)
    assert entries(project, "--cache-read-only") == ENTRIES
    with open_store(project) as store:
        assert store.get(stored) == stored
        assert store.usage()[0] == ENTRIES


def test_the_size_limit_holds(project):
    with open_store(project, max_size=0) as store:
        assert store.usage()[0] == 0


def test_a_damaged_entry_is_left_behind(project):
    execute(project, "UPDATE entries SET entry = entry || x'00' WHERE rowid = 1")
    assert "1 damaged" in run(project, *COMMAND, "cache", "verify", "--cache-read-only", status=1)
    assert entries(project) == ENTRIES - 1


@pytest.mark.parametrize("content", [b"garbage" * 1000, DATABASE[:40_000]], ids=["garbage", "truncated"])
def test_a_damaged_file_gives_one_warning_and_is_left_alone(project, content):
    (project / "cache/spvforge.db").write_bytes(content)
    assert run(project, *BUILD).count("spvforge.db is damaged") == 1
    assert run(project, *BUILD) == "kernels.mlir: from the local cache\nspvforge: 0 compiled, 1 cached, 0 failed\n"
    assert (project / "cache/spvforge.db").read_bytes() == content


def test_a_damaged_file_costs_no_hits_in_read_only_mode(project):
    (project / "cache/spvforge.db").unlink()
    run(project, *BUILD)
    (project / "cache/spvforge.db").write_bytes(b"garbage" * 1000)
    assert "from the local cache" in run(project, *BUILD, "--cache-read-only")


def test_a_bundle_on_a_server():
    """A new compiler asks by new names, so this asks by those that the server has."""
    names = [bytes.fromhex(path.name) for path in (WRITTEN / "server/ac").iterdir()]
    handler = partial(SimpleHTTPRequestHandler, directory=WRITTEN / "server")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        with closing(RemoteStore(f"http://127.0.0.1:{server.server_port}", None, True, 60, pytest.fail)) as store:
            (bundle,) = store.ask(names).result(60)
        server.shutdown()
    stored = [value for key, value in bundle.items() if key not in names]
    unit = Unit(Job("kernels.mlir", Recipe(), (), b""))
    artifacts = {found.artifacts[""] for value in stored if (found := records.decode_artifact(unit, "", value))}
    assert artifacts == {(WRITTEN / f"kernels.{kind}").read_bytes() for kind in ("spv", "json", "o")}
    assert [past.kinds for value in stored for past in history.decode_history(value)] == ["spv,json,o"]

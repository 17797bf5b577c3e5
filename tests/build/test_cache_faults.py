"""Whatever happens to the local cache, a build gives the right bytes, and the cache then serves hits again."""

import os
import pickle
import random
import resource
import shutil
import sqlite3
import time
from contextlib import chdir, closing, redirect_stderr, redirect_stdout
from io import StringIO
from subprocess import CompletedProcess
from unittest.mock import Mock

import pytest
from diskcache.core import MODE_BINARY, MODE_PICKLE, MODE_RAW, MODE_TEXT
from workspace import COMMAND, DATABASE, Workspace, counts, wait_until, warnings, without_privileges

from spvforge import cli
from spvforge_cache.database import Database
from spvforge_cache.local import LocalStore

COUNT = 4
LARGE = bytes(range(256)) * 300


def run_here(work, *words, status=0):
    """Runs the command in this process, since starting another would take most of the time."""
    stdout, stderr = StringIO(), StringIO()
    with chdir(work.path), redirect_stdout(stdout), redirect_stderr(stderr):
        assert cli.main([*words, "--cache-dir", str(work.cache)]) == status, stderr.getvalue()
    return CompletedProcess(words, status, stdout.getvalue(), stderr.getvalue())


def compile_here(work, *words):
    shutil.rmtree(work / "out", ignore_errors=True)
    return run_here(work, "compile", "src", "-o", "out", "-j1", *words)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("built"))
    work.write_kernels(COUNT)
    compile_here(work)
    compile_here(work, "--no-cache")
    return work


@pytest.fixture
def filled(work, built):
    work.write_kernels(COUNT)
    shutil.copytree(built.cache, work.cache)
    return work


def build_rightly(work, built, **keywords):
    """With keywords for `Popen`, in a process of its own."""
    done = work.compile(**keywords) if keywords else compile_here(work)
    assert work.files() == built.files()
    assert len(done.stderr.splitlines()) == len(warnings(done)) <= 1
    return done


def assert_serves_hits(work, built):
    done = build_rightly(work, built)
    assert (counts(done), done.stderr) == ((0, COUNT, 0), "")


def execute(database, statement, *parameters):
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.execute(statement, parameters)


def open_store(folder, warn=pytest.fail):
    return closing(LocalStore(str(folder), 1 << 30, False, warn))


def limit_files(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def flip_bytes_in_values(database):
    content = database.read_bytes()
    assert b"_dispatch" in content
    database.write_bytes(content.replace(b"_dispatch", b"_dispatcH"))


def flip_write_version(database):
    with database.open("r+b") as file:
        file.seek(18)
        file.write(b"\x09")


DAMAGE = {
    "flipped bytes in values": flip_bytes_in_values,
    "a flipped byte that makes it read-only": flip_write_version,
    "truncated": lambda database: database.write_bytes(database.read_bytes()[:9000]),
    "emptied": lambda database: database.write_bytes(b""),
    "garbage": lambda database: database.write_bytes(random.Random(0).randbytes(50_000)),
    "a garbage log": lambda database: database.with_name("cache.db-wal").write_bytes(b"junk" * 5000),
    "a missing file": lambda database: database.unlink(),
    "a missing table": lambda database: execute(database, "DROP TABLE Cache"),
    "a missing table of settings": lambda database: execute(database, "DROP TABLE Settings"),
    "swapped rows": lambda database: execute(
        database, "UPDATE Cache SET (value, tag) = (SELECT max(value), tag FROM Cache)"
    ),
    "text that is not UTF-8": lambda database: execute(database, "UPDATE Cache SET value = CAST(x'ff' AS TEXT)"),
    "no checksums": lambda database: execute(database, "UPDATE Cache SET tag = NULL"),
    "no times of use": lambda database: execute(database, "UPDATE Cache SET access_time = NULL"),
    "expired rows": lambda database: execute(database, "UPDATE Cache SET expire_time = 1"),
    "no version": lambda database: execute(database, "PRAGMA user_version = 0"),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage(filled, built, damage):
    DAMAGE[damage](filled.database)
    build_rightly(filled, built)
    assert_serves_hits(filled, built)


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM Settings",
        "UPDATE Settings SET value = 'wrong'",
        "UPDATE Settings SET value = 1e15 WHERE key = 'size'",
        "UPDATE Settings SET value = 0 WHERE key = 'size_limit'",
        "UPDATE Cache SET size = 'wrong', filename = 'lost'",
        "REPLACE INTO Settings VALUES ('_directory', '..'), ('disk_x', 1), ('sqlite_query_only', 1), ('get', 1)",
    ],
)
def test_wrong_settings_and_totals(tmp_path, statement):
    values = {b"small": b"a value", b"large": LARGE}
    with open_store(tmp_path) as store:
        store.put({b"first": b"a value"})
    execute(tmp_path / DATABASE, statement)
    with open_store(tmp_path, lambda message: None) as store:
        store.put(values)
    with open_store(tmp_path) as store:
        assert store.get(values) == values


FILE_DAMAGE = {
    "a flipped byte": lambda file: file.write_bytes(LARGE[:-1] + b"?"),
    "truncated": lambda file: file.write_bytes(LARGE[:-1]),
    "missing": lambda file: file.unlink(),
    "a pipe": lambda file: (file.unlink(), os.mkfifo(file)),
    "a link out of the folder": lambda file: file.symlink_to(file.rename(file.parents[1] / "outside")),
}


@pytest.mark.parametrize("damage", FILE_DAMAGE)
@pytest.mark.parametrize("repair", ["a build", "verify"])
def test_damage_to_the_file_of_a_large_value(tmp_path, damage, repair):
    with open_store(tmp_path) as store:
        store.put({b"key": LARGE})
        FILE_DAMAGE[damage](*tmp_path.rglob("*.val"))
        assert store.get([b"key"]) == {}
        if repair == "verify":
            assert (store.verify(), store.usage()[0]) == (1, 0)
        store.put({b"key": LARGE})
        assert store.get([b"key"]) == {b"key": LARGE}
    assert len(list(tmp_path.rglob("*.val"))) == 1


def test_no_file_outlives_its_row(tmp_path):
    def files():
        return {path.name for path in tmp_path.rglob("*.val")}

    with open_store(tmp_path) as store:
        store.put({b"key": LARGE})
        named = files()
        abandoned, in_progress = (tmp_path / DATABASE).with_name("a" * 32 + ".val"), "b" * 32 + ".val"
        abandoned.write_bytes(LARGE)
        for path in tmp_path.rglob("*.val"):
            os.utime(path, (0, 0))
        abandoned.with_name(in_progress).write_bytes(LARGE)
        store.prune()
    assert files() == {*named, in_progress}
    (tmp_path / DATABASE).write_bytes(b"garbage" * 1000)
    with open_store(tmp_path, lambda message: None) as store:
        assert store.get([b"key"]) == {}
    assert files() == set()


def test_bytes_flipped_anywhere(tmp_path):
    generator = random.Random(1)
    values = {generator.randbytes(32): generator.randbytes(generator.choice([10, 300, 6000])) for _ in range(12)}

    def build():
        with open_store(tmp_path, lambda message: None) as store:
            found = store.get(values)
            assert found.items() <= values.items()
            store.put({key: value for key, value in values.items() if key not in found})
        return found

    build()
    sound = (tmp_path / DATABASE).read_bytes()
    in_use = [at for at, byte in enumerate(sound) if byte]
    for _ in range(150):
        content = bytearray(sound)
        for at in generator.sample(in_use[: generator.choice([60, 2000, None])], generator.choice([1, 3, 20])):
            content[at] ^= 1 << generator.randrange(8)
        (tmp_path / DATABASE).write_bytes(content)
        build()
        build()  # Damage that only a write meets costs the entries that the same build had read.
        assert build() == values


def test_an_error_that_is_not_sqlites_removes_nothing(tmp_path, monkeypatch):
    values, said = {bytes(32): b"a value"}, []
    with open_store(tmp_path, said.append) as store:
        store.put(values)
        monkeypatch.setattr(Database, "find", Mock(side_effect=MemoryError))
        assert store.get(values) == {}
        assert store.usage()[0] == len(said) == 1


def test_a_pickled_row_is_never_loaded(filled, built):
    class Payload:
        def __reduce__(self):
            return open, (str(filled / "unpickled"), "w")

    payload, file = pickle.dumps(Payload()), filled.database.with_name("a" * 32 + ".val")
    file.write_bytes(payload)
    execute(filled.database, "UPDATE Cache SET mode = ?, value = ?", MODE_PICKLE, payload)
    execute(filled.database, "UPDATE Cache SET value = NULL, filename = ? WHERE rowid % 2", file.name)
    execute(filled.database, "INSERT INTO Cache (key, raw, mode) VALUES (?, 0, ?)", payload, MODE_PICKLE)
    run_here(filled, "cache", "verify", "--cache-read-only", status=1)
    build_rightly(filled, built)
    assert_serves_hits(filled, built)
    assert " 1 damaged and removed" in run_here(filled, "cache", "verify").stdout
    assert not (filled / "unpickled").exists()


@pytest.mark.parametrize("name", ["{}/precious", "../../precious", "../../" + "a" * 32 + ".val", "cache.db"])
@pytest.mark.parametrize("mode", [MODE_RAW, MODE_BINARY, MODE_TEXT, MODE_PICKLE])
def test_a_file_that_a_row_names_is_neither_read_nor_removed(tmp_path, name, mode):
    """The file holds the right value, so reading it would be a hit."""
    database = tmp_path / "cache" / DATABASE
    named = database.parent / name.format(tmp_path)
    with open_store(tmp_path / "cache") as store:
        for remove in (lambda: store.put({b"key": b"another"}), store.verify, lambda: store.prune(4e9)):
            store.put({b"key": LARGE})
            if not named.exists():
                named.write_bytes(LARGE)
            inode = named.stat().st_ino
            execute(database, "UPDATE Cache SET mode = ?, filename = ?", mode, name.format(tmp_path))
            assert store.get([b"key"]) == {}
            remove()
            assert named.stat().st_ino == inode


def test_eviction_leaves_a_file_that_a_row_names(filled, built):
    outside = filled.write("precious", "mine")
    statement = "UPDATE Cache SET mode = ?, filename = ?"
    execute(filled.database, statement, MODE_BINARY, str(outside))
    build_rightly(filled, built)
    assert_serves_hits(filled, built)
    execute(filled.database, statement, MODE_BINARY, str(outside))
    assert f"removed {3 * COUNT} entries" in run_here(filled, "cache", "prune", "--cache-max-size", "0").stdout
    assert outside.read_text() == "mine"


@pytest.mark.parametrize("room", [8_000, 40_000])
def test_a_full_disk(work, built, room):
    work.write_kernels(COUNT)
    assert "cannot use the cache" in build_rightly(work, built, preexec_fn=limit_files(room)).stderr
    build_rightly(work, built)
    assert_serves_hits(work, built)


@pytest.mark.parametrize("room", [8_000, 33_000])
def test_a_full_disk_still_serves_hits(filled, built, room):
    assert counts(build_rightly(filled, built, preexec_fn=limit_files(room))) == (0, COUNT, 0)
    filled.write_kernels(COUNT + 2)
    for _ in range(2):
        done = filled.compile(preexec_fn=limit_files(room))
        assert (counts(done), len(warnings(done))) == ((2, COUNT, 0), 1)
    assert counts(compile_here(filled)) == (2, COUNT, 0)


def test_a_large_value_that_fills_the_disk_leaves_no_file(tmp_path):
    said, usual = [], resource.getrlimit(resource.RLIMIT_FSIZE)
    with open_store(tmp_path, said.append) as store:
        store.put({b"small": b"a value"})
        resource.setrlimit(resource.RLIMIT_FSIZE, (100 * len(LARGE), usual[1]))
        try:
            store.put({b"large": 101 * LARGE})
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, usual)
        assert store.get([b"small", b"large"]) == {b"small": b"a value"}
    assert (len(said), list(tmp_path.rglob("*.val"))) == (1, [])


def test_a_read_only_folder_still_serves_hits(filled, built):
    filled.database.chmod(0o444)
    for folder in (filled.cache, filled.database.parent):
        folder.chmod(0o555)
    assert counts(build_rightly(filled, built, preexec_fn=without_privileges)) == (0, COUNT, 0)
    assert " 0 damaged" in filled.spvforge("cache", "verify", preexec_fn=without_privileges).stdout
    filled.write_kernels(COUNT + 2)
    done = filled.compile(preexec_fn=without_privileges)
    for folder in (filled.cache, filled.database.parent):
        folder.chmod(0o755)
    assert (counts(done), len(warnings(done))) == ((2, COUNT, 0), 1)


def test_a_file_in_place_of_the_folder(work, built):
    work.write_kernels(COUNT)
    work.cache.write_text("")
    assert "cannot use the cache" in build_rightly(work, built).stderr


@pytest.mark.parametrize("action", ["stats", "prune", "verify", "clear"])
@pytest.mark.parametrize("below", ["", "inner"])
def test_upkeep_names_a_file_in_place_of_the_folder(work, action, below):
    work.cache.write_text("mine")
    file, work.cache = work.cache, work.cache / below
    done = run_here(work, "cache", action, status=1)
    assert (done.stdout, done.stderr) == (
        "",
        f"spvforge: error: cannot use the cache in {work.cache}: Not a directory\n",
    )
    assert file.read_text() == "mine"


@pytest.mark.parametrize("locking", ["NORMAL", "EXCLUSIVE"], ids=["against writers", "against readers too"])
def test_a_held_lock(filled, built, locking):
    execute(filled.database, "DELETE FROM Cache WHERE rowid = (SELECT min(rowid) FROM Cache)")
    with closing(sqlite3.connect(filled.database, isolation_level=None)) as holder:
        holder.execute(f"PRAGMA locking_mode = {locking}")
        holder.execute("BEGIN EXCLUSIVE")
        done = build_rightly(filled, built, env={})
    assert counts(done) == (1, COUNT - 1, 0)
    assert "another process holds its lock" in done.stderr
    build_rightly(filled, built)
    assert_serves_hits(filled, built)


def test_killed_at_any_moment(work, built):
    """The moments count from when the cache is first touched, since nothing before that can harm it."""
    work.write_kernels(COUNT)
    for delay in (0, 0.001, 0.003, 0.006, 0.012, 0.025):
        shutil.rmtree(work.cache, ignore_errors=True)
        with work.start([*COMMAND, "compile", "src", "-o", "killed"]) as process:
            wait_until(work.cache.exists)
            time.sleep(delay)
            process.kill()
        assert all(built.files()[name] == content for name, content in work.files("killed").items() if name[0] != ".")
        build_rightly(work, built)
        assert_serves_hits(work, built)


def test_sixteen_builds_at_once_on_an_empty_folder(work, built):
    work.write_kernels(COUNT)
    processes = [work.start([*COMMAND, "compile", "src", "-o", f"out{number % 8}"]) for number in range(16)]
    for process in processes:
        _, errors = process.communicate(timeout=120)
        assert process.returncode == 0, errors
        assert "damaged" not in errors
    assert all(work.files(f"out{number}") == built.files() for number in range(8))
    assert_serves_hits(work, built)

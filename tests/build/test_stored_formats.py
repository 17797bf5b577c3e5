"""What a release stored must open in every later one. Each sample is made here from its format's description."""

import hashlib
import sqlite3
import zlib
from contextlib import closing

import diskcache
import platformdirs
import pytest

from spvforge_cache.bundle import unpack_bundle
from spvforge_cache.local import LocalStore

KEY, VALUE = bytes(range(32)), b"a value"


def test_version_1_of_the_database_and_its_entries(tmp_path):
    entry = b"SPFE\x01" + hashlib.blake2b(KEY + VALUE, digest_size=32).digest() + VALUE
    with closing(sqlite3.connect(tmp_path / "spvforge.db")) as database, database:
        database.executescript("""
            PRAGMA user_version = 1;
            CREATE TABLE entries (key BLOB PRIMARY KEY, entry BLOB);
            CREATE TABLE uses (key BLOB PRIMARY KEY, time REAL) WITHOUT ROWID;""")
        database.execute("INSERT INTO entries VALUES (?, ?)", (KEY, entry))
        database.execute("INSERT INTO uses VALUES (?, 0)", (KEY,))
    with closing(LocalStore(str(tmp_path), 1 << 20, False, pytest.fail)) as store:
        store.put({bytes(32): b"another"})
        assert store.get([KEY, bytes(32)]) == {KEY: VALUE, bytes(32): b"another"}


def test_version_2_of_the_database_is_a_folder_of_diskcache(tmp_path):
    large = bytes(range(256)) * 1000
    with closing(LocalStore(str(tmp_path), 1 << 20, False, pytest.fail)) as store:
        store.put({KEY: VALUE, bytes(32): large})
    with diskcache.Cache(tmp_path / "spvforge.store") as cache:
        assert cache.get(KEY, tag=True) == (VALUE, b"SPFE\x01" + hashlib.blake2b(KEY + VALUE, digest_size=32).digest())
        assert (cache[bytes(32)], cache.size, len(cache)) == (large, len(large), 2)
        assert (cache.eviction_policy, cache.check()) == ("least-recently-used", [])
    assert [path.read_bytes() for path in tmp_path.rglob("*.val")] == [large]


def test_version_1_of_a_bundle():
    assert unpack_bundle(b"SPFB\x01" + zlib.compress(KEY + len(VALUE).to_bytes(8, "little") + VALUE)) == {KEY: VALUE}


@pytest.mark.parametrize("variable", ["HOME", "XDG_CACHE_HOME"])
def test_the_cache_is_in_the_users_cache_folder(work, monkeypatch, variable):
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    monkeypatch.setenv(variable, str(work / "mine"))
    work.write_kernels(1)
    work.compile(env={"SPVFORGE_CACHE_DIR": "", "XDG_CACHE_HOME": "", variable: str(work / "mine")})
    assert list(work.path.rglob("spvforge.store")) == [platformdirs.user_cache_path("spvforge") / "spvforge.store"]

"""What is a hit and what is a miss, validation records, and the upkeep of the local cache."""

import json
import re
import shutil
import sqlite3
import time
import tracemalloc
from contextlib import closing

import pytest
from workspace import TEMPLATE, Workspace, counts, kernel

from spvforge.build import keys
from spvforge.options import Options, Weight
from spvforge.target import parse_target
from spvforge_cache.local import LocalStore

OTHER_VALUES = {
    "target": parse_target("vulkan1.2"),
    "index_bits": 64,
    "workgroup_size": (2, 1, 1),
    "subgroup_size": 8,
    "demote_f64": True,
    "restrict": True,
    "fast_math": True,
    "scalars": "push-constants",
    "spec": ((0, "1"),),
    "debug_path": "a.mlir",
    "symbol_prefix": "p",
    "symbol_stem": "s",
    "cpu": "znver2",
    "cpu_features": "+avx2",
    "triple": "aarch64-linux-gnu",
    "programs": ("main",),
    "devices": ("gpu",),
    "omits_cpu_code": True,
    "target_number": 1,
    "weights": (Weight(0, "f32", 32, 4, 1, 64, (2,)),),
}


@pytest.mark.parametrize("field", Options._fields)
def test_each_option_is_in_the_keys_of_what_it_affects(field):
    changed = Options(**{field: OTHER_VALUES[field]})
    kinds = {"spv", "ll", "json", "o"}
    affected = {kind for kind in kinds if keys.recipe_digest(changed, kind) != keys.recipe_digest(Options(), kind)}
    only = {"cpu": {"o"}, "cpu_features": {"o"}, "triple": {"o"}, "omits_cpu_code": {"ll", "o"}}
    assert affected == only.get(field, kinds - {"spv"} if "symbol" in field else kinds)


def test_each_part_of_a_target_is_in_the_key():
    base = parse_target("vulkan1.1")
    targets = [base, *map(parse_target, ["vulkan1.2", "vulkan1.1+Int64", "vulkan1.1+SPV_KHR_8bit_storage"])]
    targets += [base._replace(limits=(("max_storage_buffers", (4,)),)), base._replace(unrestricted=True)]
    assert len({keys.recipe_digest(Options(target), "spv") for target in targets}) == len(targets)


def test_llvms_version_is_in_the_key_of_objects_only(monkeypatch):
    digest = keys.recipe_digest.__wrapped__
    before = {kind: digest(Options(), kind) for kind in ("ll", "o")}
    monkeypatch.setattr(keys, "llvm_version", lambda: "99")
    assert [kind for kind in before if digest(Options(), kind) != before[kind]] == ["o"]


def test_explain_names_what_changed(work):
    def reason(*words):
        return work.compile("--explain", "-DN=8", "-DFACTOR=2.0", *words).stdout.splitlines()[0]

    work.write("src/a.mlir", TEMPLATE)
    assert reason() == "src/a.mlir: compiled: new source"
    assert reason() == "src/a.mlir: from the local cache"
    assert reason("-DN=9") == "src/a.mlir: compiled: new source"
    assert reason("--target", "vulkan1.2") == "src/a.mlir: compiled: new target"
    assert reason("--index-bits", "64") == "src/a.mlir: compiled: new option (index-bits)"
    assert reason("--emit", "json") == "src/a.mlir: compiled: new option (emit)"
    work.change_compiler()
    assert reason() == "src/a.mlir: compiled: new compiler"


def test_another_path_is_a_hit(work, tmp_path):
    work.write("src/a.mlir", kernel())
    work.compile()
    other = Workspace(tmp_path / "elsewhere")
    other.write("src/deep/b.mlir", kernel())
    assert counts(other.compile("--cache-dir", work.cache, "--emit", "spv")) == (0, 1, 0)
    assert other.files() == {"deep/b.spv": work.files()["a.spv"]}


def test_comments_spacing_and_inner_names_are_a_hit_but_not_with_g(work):
    edited = "// New.\n" + kernel().replace("%old", "%loaded").replace("      ", "\t").replace("\n", "\r\n")
    work.write("src/a.mlir", kernel())
    work.compile("-g")
    work.compile()
    work.write("src/a.mlir", edited)
    assert counts(work.compile()) == (0, 1, 0)
    hit = work.files()
    work.compile("--no-cache")
    assert work.files() == hit
    assert counts(work.compile("-g")) == (1, 0, 0)
    work.write("src/a.mlir", kernel().replace("%x", "%renamed"))
    assert counts(work.compile("--emit", "json")) == (1, 0, 0)


def test_warnings_are_replayed_where_they_now_are(work):
    target = "#spirv.target_env<#spirv.vce<v1.3, [Shader, Telepathy], []>, #spirv.resource_limits<>>"
    source = kernel().replace("{gpu.container_module}", f"{{gpu.container_module, spirv.target_env = {target}}}")
    work.write("src/a.mlir", source)
    first = work.compile().stderr
    assert first.startswith("src/a.mlir:1:1: warning: ")
    assert work.compile().stderr == first
    work.write("src/a.mlir", f"// Moved.\n\n  {source}")
    done = work.compile()
    assert counts(done) == (0, 1, 0)
    assert done.stderr.startswith("src/a.mlir:3:3: warning: ")
    assert done.stderr == work.compile().stderr == work.compile("--no-cache").stderr


def test_each_validator_checks_each_artifact_once(work):
    def validations(*words, status=0):
        work.write("calls", "")
        work.compile("--validate", "--spirv-val", "./val", *words, status=status)
        return (work / "calls").read_text().splitlines()

    body = '[ "$1" = --version ] || echo "$1 $2" >> calls; exec spirv-val "$@"'
    work.write("src/a.mlir", kernel())
    work.script("val", body)
    work.compile()
    assert validations() == ["--target-env vulkan1.1"]
    assert validations() == []
    assert validations("--target", "vulkan1.2") == ["--target-env vulkan1.2"]
    work.script("val", body + " # another version")
    assert len(validations()) == 1
    work.script("val", '[ "$1" = --version ] || echo call >> calls; exit 1')
    assert validations(status=1) == validations(status=1) == ["call"]
    assert work.files() == {}


def test_a_missing_validator_says_how_to_install_it(work):
    work.write("src/a.mlir", kernel())
    done = work.compile("--validate", status=1, env={"PATH": str(work.path)})
    assert re.search("'spirv-val', which was not found. Install SPIRV-Tools", done.stderr)


@pytest.mark.parametrize(("size", "count"), [(100_000, 12), (10_000, 120)], ids=["files", "rows"])
def test_the_least_recently_used_are_evicted(tmp_path, size, count):
    names = [bytes([number]) * 32 for number in range(count)]
    with closing(LocalStore(str(tmp_path), 1_050_000, False, pytest.fail)) as store:
        for name in names:
            store.put({name: bytes(size)})
            assert store.get(names[:1])
        kept = sorted(store.get(names))
    assert 700_000 <= len(kept) * size <= 1_000_000
    assert kept == [names[0], *names[1 - len(kept) :]]
    assert sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file()) <= 1_050_000


def test_a_value_that_cannot_fit_evicts_nothing(tmp_path):
    with closing(LocalStore(str(tmp_path), 200_000, False, pytest.fail)) as store:
        store.put({b"small": b"kept"})
        store.put({b"large": bytes(200_000)})
        assert store.get([b"small", b"large"]) == {b"small": b"kept"}


def test_a_large_value_is_not_copied(tmp_path):
    value = b"a line\n" * 1_000_000
    with closing(LocalStore(str(tmp_path), 1 << 30, False, pytest.fail)) as store:
        tracemalloc.start()
        try:
            store.put({b"key": value})
            _, storing = tracemalloc.get_traced_memory()
            assert store.get([b"key"]) == {b"key": value}
            store.put({})
            _, reading = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
    assert (round(storing / len(value)), round(reading / len(value))) == (0, 1)


def test_upkeep(work):
    def entries():
        return json.loads(work.spvforge("cache", "stats", "--json").stdout)["entries"]

    def execute(statement):
        with closing(sqlite3.connect(work.database, isolation_level=None)) as database:
            database.execute(statement)

    assert entries() == 0
    work.write_kernels(2)
    work.compile()
    assert work.cache.stat().st_mode & 0o077 == 0
    each = entries() // 2
    execute(f"UPDATE Cache SET access_time = {time.time() - 3 * 86400}")
    work.spvforge("compile", "src/k0.mlir")
    work.spvforge("cache", "prune", "--unused-since", "2d")
    assert entries() == each > 0
    assert counts(work.spvforge("compile", "src/k0.mlir")) == (0, 1, 0)

    execute("UPDATE Cache SET value = x'00' WHERE rowid = (SELECT min(rowid) FROM Cache)")
    assert "1 damaged\n" in work.spvforge("cache", "verify", "--cache-read-only", status=1).stdout
    assert "1 damaged and removed" in work.spvforge("cache", "verify").stdout
    assert entries() == each - 1
    work.spvforge("cache", "prune", env={"SPVFORGE_CACHE_MAX_SIZE": "1k"})
    assert entries() == 0

    work.database.write_text("garbage" * 1000)
    assert "cache verify" in work.spvforge("cache", "stats", status=1).stderr
    assert "was removed" in work.spvforge("cache", "verify").stdout
    work.compile()
    (work.cache / "notes.txt").write_text("not ours")
    work.spvforge("cache", "clear")
    assert [path.name for path in work.cache.iterdir()] == ["notes.txt"]


def test_read_only_mode_changes_nothing(work):
    work.write_kernels(1)
    work.compile()
    before = work.files(work.cache)
    work.write_kernels(2)
    done = work.compile(env={"SPVFORGE_CACHE_READ_ONLY": "1"})
    assert (counts(done), done.stderr) == ((1, 1, 0), "")
    assert work.files(work.cache) == before
    shutil.rmtree(work.cache)
    work.compile("--cache-read-only")
    work.compile(env={"SPVFORGE_NO_CACHE": "yes"})
    assert not work.cache.exists()

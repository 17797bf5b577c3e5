"""The remote cache, against rclone and against a small server on loopback that misbehaves on request."""

import re
import shutil
import socket
import subprocess
from base64 import b64encode
from contextlib import closing

import pytest
from workspace import Workspace, counts, warnings

from spvforge_cache.action_result import decode_action_result, encode_action_result
from spvforge_cache.bundle import pack_bundle, unpack_bundle
from spvforge_cache.remote import RemoteStore

COUNT = 20


@pytest.fixture
def rclone(tmp_path):
    for folder in ("ac", "cas"):
        (tmp_path / "served" / folder).mkdir(parents=True)
    words = ["rclone", "serve", "webdav", tmp_path / "served", "--addr", "127.0.0.1:0", "--config", ""]
    with subprocess.Popen([*words, "--user", "ci", "--pass", "s3cret"], stderr=subprocess.PIPE, text=True) as server:
        try:
            yield next(found[0] for line in server.stderr if (found := re.search(r"http://[\d.]+:\d+", line)))
        finally:
            server.kill()


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("expected"))
    work.write_kernels(COUNT)
    work.compile("--no-cache")
    return work.files()


@pytest.fixture
def work(work):
    work.write_kernels(COUNT)
    work.environment["SPVFORGE_REMOTE_TIMEOUT"] = "60"  # A busy test machine is not a slow server.
    return work


def test_a_second_checkout_gets_every_result_and_keeps_it(work, rclone, tmp_path, expected):
    settings = {"SPVFORGE_REMOTE_CACHE": rclone, "SPVFORGE_REMOTE_USER": "ci", "SPVFORGE_REMOTE_PASSWORD": "s3cret"}
    assert work.compile(env=settings).stderr == ""
    other = Workspace(tmp_path / "other")
    other.write_kernels(COUNT)
    other.environment["SPVFORGE_REMOTE_TIMEOUT"] = "60"
    done, report = other.report(env=settings)
    assert (counts(done), done.stderr, other.files()) == ((0, COUNT, 0), "", expected)
    assert report["remote"] == {"hits": COUNT, "misses": 0, "errors": 0, "uploads": 0}
    assert counts(other.compile()) == (0, COUNT, 0)

    shutil.rmtree(other.cache)
    other.sconstruct('env.LlvmIr(Glob("src/*.mlir"))')
    assert counts(other.scons(env=settings)) == (0, COUNT, 0)

    shutil.rmtree(other.cache)
    done = other.compile(env=settings | {"SPVFORGE_REMOTE_PASSWORD": "wr0ng"})
    assert ["HTTP 401" in line for line in warnings(done)] == [True]
    assert "wr0ng" not in done.stdout + done.stderr


def test_connections_are_reused_and_carry_the_token(work, server):
    work.compile("--remote-cache", server.url, env={"SPVFORGE_REMOTE_TOKEN": "t0ken"})
    assert len(server.log) == 4 * COUNT
    assert {authorization for _, authorization, _ in server.log} == {"Bearer t0ken"}
    assert len({address for _, _, address in server.log}) <= 2 * COUNT


def test_read_only_mode_uploads_nothing(work, server):
    _, report = work.report("--remote-cache", server.url, "--remote-read-only")
    assert report["remote"] == {"hits": 0, "misses": COUNT, "errors": 0, "uploads": 0}
    assert server.files == {}


@pytest.mark.parametrize(
    ("method", "fault", "message"),
    [
        ("GET", 401, "HTTP 401"),
        ("GET", 500, "HTTP 500"),
        ("GET", 503, "HTTP 503"),
        ("PUT", 403, "HTTP 403"),
        ("GET", "babble", "cannot be reached"),
        ("GET", "hang", "is too slow"),
        ("GET", "drip", "is too slow"),
        ("PUT", "hang", "is too slow"),
    ],
)
def test_a_failing_server_is_reported_once(work, server, expected, method, fault, message):
    server.faults[method] = fault
    patience = "0.5" if message in ("is too slow", "HTTP 503") else "60"
    url = server.url.replace("//", "//ci:s3cret@") + "?key=s3cret"
    done, report = work.report("--remote-cache", url, "--remote-timeout", patience)
    assert work.files() == expected
    assert [message in line for line in done.stderr.splitlines()] == [True]
    assert report["remote"]["errors"] > 0
    assert method == "PUT" or report["remote"]["misses"] == 0
    assert server.log[0][1] == "Basic " + b64encode(b"ci:s3cret").decode()
    assert "s3cret" not in done.stdout + done.stderr + str(report)


def test_a_dead_server_or_a_wrong_address(work, expected):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for url in (f"http://127.0.0.1:{closed.getsockname()[1]}", "ftp://ci:s3cret@127.0.0.1"):
            shutil.rmtree(work.cache, ignore_errors=True)
            done = work.compile("--remote-cache", url)
            assert (len(warnings(done)), work.files()) == (1, expected)
            assert "s3cret" not in done.stderr


@pytest.mark.parametrize("fault", ["flipped blobs", "garbage pointers", "crossed pointers", "evicted blobs"])
def test_damage_on_the_server_is_not_used_and_is_replaced(work, server, expected, fault):
    def fresh_build():
        shutil.rmtree(work.cache, ignore_errors=True)
        done = work.compile("--remote-cache", server.url)
        assert work.files() == expected
        return counts(done), len(warnings(done))

    fresh_build()
    blobs, pointers = ([path for path in server.files if folder in path] for folder in ("/cas/", "/ac/"))
    if fault == "flipped blobs":
        server.files |= {path: server.files[path][:-1] + bytes([server.files[path][-1] ^ 1]) for path in blobs}
    elif fault == "garbage pointers":
        server.files |= dict.fromkeys(pointers, b"<html>Please log in</html>")
    elif fault == "crossed pointers":
        server.files |= dict.fromkeys(pointers, server.files[pointers[0]])
    else:
        server.files = {path: server.files[path] for path in pointers}
    sound = fault == "crossed pointers"
    assert fresh_build() == ((COUNT - sound, sound, 0), fault != "evicted blobs")
    assert fresh_build() == ((0, COUNT, 0), 0)


def test_the_action_result_is_the_protobuf_that_bazel_defines():
    blob_hash = "ab" * 32
    digest = b"\x0a\x40" + blob_hash.encode() + b"\x10\xac\x02"  # hash = 1, size_bytes = 2
    message = b"\x12\x4e" + b"\x0a\x05entry" + b"\x12\x45" + digest  # output_files = 2 {path = 1, digest = 2}
    assert encode_action_result(blob_hash, 300) == message
    assert decode_action_result(b"\x20\x00" + message + b"\x4a\x00") == blob_hash


def test_a_bundle_that_could_not_be_read_back_is_not_uploaded(server, monkeypatch):
    monkeypatch.setattr("spvforge_cache.bundle.MAX_BUNDLE_SIZE", 100)
    said, names = [], [bytes(32), b"n" * 32]
    with closing(RemoteStore(server.url, None, False, 60, said.append)) as store:
        store.put(names[:1], {b"k" * 32: bytes(19)})
        store.put(names[1:], {b"k" * 32: bytes(20)})
    with closing(RemoteStore(server.url, None, True, 60, said.append)) as store:
        assert [len(store.ask([name]).result(60)) for name in names] == [1, 0]
    assert len(said) == 1


def test_a_truncated_bundle_is_refused():
    values = {bytes(32): b"one", b"k" * 32: b""}
    bundle = pack_bundle(values)
    assert unpack_bundle(bundle) == values
    for length in range(len(bundle)):
        with pytest.raises(ValueError, match="bundle"):
            unpack_bundle(bundle[:length])


def test_weights_stay_off_the_server(work, server):
    program = (
        "func.func @main() -> tensor<99999xi32> {\n%w = arith.constant dense<VALUES> : tensor<99999xi32>\n"
        "return %w : tensor<99999xi32>\n}"
    )
    for first, expected in [(0, (1, 0, 0)), (7, (0, 1, 0))]:
        work.write("net.mlir", program.replace("VALUES", str(list(range(first, first + 99999)))))
        done = work.spvforge("compile", "net.mlir", "--remote-cache", server.url, "--cache-dir", f"cache{first}")
        assert counts(done) == expected and (work / "net.weights").read_bytes()[64] == first
    assert sum(map(len, server.files.values())) < 99999

"""A remote cache that is far away, busy, or behind a proxy."""

import random
import shutil
import ssl
import subprocess
import sys
import threading
import time
from base64 import b64encode
from collections import Counter
from contextlib import closing
from types import SimpleNamespace

import pytest
from cache_server import running_server
from workspace import COMMAND, SCONS, counts, wait_until, warnings

from spvforge_cache.patience import Patience
from spvforge_cache.remote import RemoteStore

NAME, KEY = b"n" * 32, b"k" * 32
PATIENT = {"SPVFORGE_REMOTE_TIMEOUT": "60"}  # A busy test machine is not a slow server.
SCONSTRUCT = 'env.Spirv(Glob("src/*.mlir"))'
LOADS = """import glob
from spvforge.build.in_memory import build_file
from spvforge.config.recipe import Recipe
for path in sorted(glob.glob("src/*.mlir")):
    build_file(path, Recipe(), ["spv"])"""
BUILDS = {
    "command": [*COMMAND, "compile", "src", "--emit", "spv"],
    "scons": SCONS,
    "python": [sys.executable, "-c", LOADS],
}


def store_and_fetch(url, value=b"a value"):
    """Whether the value came back, and the warnings."""
    said = []
    with closing(RemoteStore(url, "t0ken", False, 60, said.append)) as store:
        store.put([NAME], {KEY: value})
        store.finish()
        return store.ask([NAME]).result(60) == [{NAME: b"", KEY: value}], said


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_it_compiles_while_it_asks_and_the_answers_still_decide(work, server, jobs):
    """No answer comes until a source has been compiled, which the validator shows."""
    work.write_kernels(8)
    work.script("val", '[ "$1" = --version ] || touch compiled')
    server.meddle = lambda request, status: wait_until((work / "compiled").exists)
    words = ["--remote-cache", server.url, jobs, "--emit", "spv", "--validate", "--spirv-val", "./val"]
    assert work.report(*words, env=PATIENT)[1]["remote"] == {"hits": 0, "misses": 8, "errors": 0, "uploads": 8}
    expected = work.files()
    shutil.rmtree(work.cache)
    (work / "compiled").unlink()
    done, report = work.report(*words, env=PATIENT)
    assert report["remote"] == {"hits": 8, "misses": 0, "errors": 0, "uploads": 0}
    assert (counts(done), done.stderr, work.files()) == ((0, 8, 0), "", expected)


@pytest.mark.parametrize("front_end", ["command", "scons"])
def test_many_requests_are_in_flight(work, server, front_end):
    work.write_kernels(30)
    work.sconstruct(SCONSTRUCT)
    server.meddle = lambda request, status: wait_until(lambda: len(server.log) >= 30)
    done = work.run(BUILDS[front_end], env=PATIENT | {"SPVFORGE_REMOTE_CACHE": server.url})
    assert (counts(done), done.stderr, len(server.files)) == ((30, 0, 0), "", 60)


@pytest.mark.parametrize("front_end", BUILDS)
def test_a_cold_build_fills_a_distant_server_for_the_next(work, server, front_end):
    work.write_kernels(4)
    work.sconstruct(SCONSTRUCT)
    server.meddle = lambda request, status: time.sleep(0.15)
    done = work.run(BUILDS[front_end], env=PATIENT | {"SPVFORGE_REMOTE_CACHE": server.url})
    assert (done.stderr, len(server.files)) == ("", 8)
    shutil.rmtree(work.cache)
    (work / ".sconsign.dblite").unlink(missing_ok=True)
    server.log.clear()
    done = work.run(BUILDS[front_end], env=PATIENT | {"SPVFORGE_REMOTE_CACHE": server.url})
    assert (done.stderr, [method for method, _, _ in server.log]) == ("", ["GET"] * 8)


def test_a_forked_python_finishes_its_own_uploads(work, server):
    work.write_kernels(2)
    program = """import multiprocessing, spvforge
spvforge.load("src/k0.mlir")
child = multiprocessing.get_context("fork").Process(target=spvforge.load, args=["src/k1.mlir"])
child.start()
child.join()"""
    server.meddle = lambda request, status: time.sleep(0.15)
    work.run([sys.executable, "-c", program], env=PATIENT | {"SPVFORGE_REMOTE_CACHE": server.url})
    assert Counter(path.split("/")[2] for path in server.files) == {"cas": 2, "ac": 6}


def test_python_stops_waiting_for_misses_and_uploads_them_later(work, server):
    """After the first, no answer comes until the last source is built."""
    work.write_kernels(5)
    built = work / "built"
    server.meddle = lambda request, status: time.sleep(0.45) if len(server.log) == 1 else wait_until(built.exists)
    warm_up = "import spvforge\nspvforge.compile(open('src/k0.mlir').read())"  # Or imports would outlast the wait.
    program = f"{warm_up}\n{LOADS}\nopen('built', 'w').close()"
    done = work.run([sys.executable, "-c", program], env={"SPVFORGE_REMOTE_CACHE": server.url})
    assert (done.stderr, len(server.files)) == ("", 10)


@pytest.mark.parametrize("front_end", ["scons", "python"])
def test_a_hanging_server_is_given_up_once(work, server, front_end):
    work.write_kernels(5)
    work.sconstruct(SCONSTRUCT)
    server.faults["GET"] = "hang"
    done = work.run(BUILDS[front_end], env={"SPVFORGE_REMOTE_CACHE": server.url, "SPVFORGE_REMOTE_TIMEOUT": "0.2"})
    assert ["is too slow" in line for line in warnings(done)] == [True]


@pytest.mark.parametrize(("answer_takes", "left"), [(0.15, 1.25), (0.45, 1.25), (0.6, 1.25 - 10 * 0.6)])
def test_only_waits_for_slow_answers_count(monkeypatch, answer_takes, left):
    now = 0.0
    monkeypatch.setattr("spvforge_cache.patience.time", SimpleNamespace(monotonic=lambda: now))
    patience = Patience(1.25)
    for _ in range(10):
        now += 5  # of compiling
        start = now
        with patience.waiting(), patience.waiting():
            now += answer_takes
            patience.answered(start)
    assert patience.left() == pytest.approx(left)


@pytest.mark.parametrize("size", [10, 200_000])
def test_a_busy_server_is_asked_again(server, size):
    tries, lock = Counter(), threading.Lock()

    def refuse_twice(request, status):
        with lock:
            tries[request.command, request.path] += 1
            return 503 if tries[request.command, request.path] <= 2 else None

    server.meddle = refuse_twice
    assert store_and_fetch(server.url, random.Random(0).randbytes(size)) == (True, [])
    assert list(tries.values()) == [3] * 4


@pytest.mark.parametrize("folder", ["/ac/", "/cas/"])
def test_no_content_is_a_miss(server, folder):
    assert store_and_fetch(server.url) == (True, [])
    server.meddle = lambda request, status: 204 if folder in request.path else None
    with closing(RemoteStore(server.url, None, True, 60, pytest.fail)) as store:
        assert store.ask([NAME]).result(60) == []
        assert store.counts == Counter(misses=1)


@pytest.mark.parametrize(("variable", "scheme"), [("HTTP_PROXY", "http://"), ("http_proxy", "")])
def test_a_proxy_for_http(server, monkeypatch, variable, scheme):
    monkeypatch.setenv(variable, f"{scheme}me:p%40ss@{server.address}")
    assert store_and_fetch("http://cache.test/team") == (True, [])
    assert server.hosts == {"cache.test"}
    assert f"http://cache.test/team/ac/{NAME.hex()}" in server.files
    assert {login for _, login in server.proxy_log} == {"Basic " + b64encode(b"me:p@ss").decode()}


def test_a_tunnel_keeps_the_two_logins_apart(server, monkeypatch, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=cache.test"
    words = [*request.split(), "-addext", "subjectAltName=DNS:cache.test", "-keyout", key, "-out", certificate]
    subprocess.run(words, check=True, capture_output=True)
    server.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    server.tls.load_cert_chain(certificate, key)
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:pass@{server.address}")
    found, (said,) = store_and_fetch("https://cache.test/team")
    assert not found and "certificate verify failed" in said

    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    assert store_and_fetch("https://cache.test/team") == (True, [])
    login = "Basic " + b64encode(b"me:pass").decode()
    assert server.proxy_log == {("CONNECT", login), ("PUT", None), ("GET", None)}
    assert {entry[:2] for entry in server.log} == {("CONNECT", None), ("PUT", "Bearer t0ken"), ("GET", "Bearer t0ken")}


@pytest.mark.parametrize(("scheme", "method"), [("http", "PUT"), ("https", "CONNECT")])
def test_a_proxy_that_refuses_is_named(server, monkeypatch, scheme, method):
    monkeypatch.setenv(f"{scheme}_proxy", f"http://me:s3cret@{server.address}")
    server.faults[method] = 407
    _, (said,) = store_and_fetch(f"{scheme}://cache.test/team?key=s3cret")
    assert f"through the proxy {server.address}" in said and "407" in said and "s3cret" not in said


@pytest.mark.parametrize("exceptions", ["*", "other.test, 127.0.0.1", "{address}"])
def test_no_proxy(server, monkeypatch, exceptions):
    with running_server() as proxy:
        monkeypatch.setenv("HTTP_PROXY", proxy.address)
        monkeypatch.setenv("NO_PROXY", exceptions.format(address=server.address))
        assert store_and_fetch(server.url) == (True, [])
        assert server.files and not proxy.log


def test_a_proxy_of_another_kind_is_refused(server, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", f"socks5://me:s3cret@{server.address}")
    with pytest.raises(ValueError, match=r"^the address of its proxy must start with http:// or https://$"):
        RemoteStore(server.url, None, True, 60, pytest.fail)

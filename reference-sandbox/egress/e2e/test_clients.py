"""Unmodified programs in a real cell, with nothing but the variables that sandcell sets."""

import base64
import hashlib
import io
import json
import os
import select
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from testing.programs import need

from .cells import in_cell, output_of
from .internet import ALLOWED, FORBIDDEN, SITE

URLS = [f"http://{ALLOWED}", f"https://{ALLOWED}"]


@pytest.fixture(params=["terminate", "tunnel"])
def cell(request, user, internet):
    return in_cell(user, internet, request.param)


def test_curl(anyone, internet):
    need("curl")
    script = f"""
        curl -sS {URLS[0]} {URLS[1]}
        curl -sS -o /dev/null -w ' %{{http_code}}' http://{FORBIDDEN}
        curl -sS --noproxy '*' http://{SITE} || echo ' no way around'
    """
    assert output_of(in_cell(anyone, internet), script) == "hellohello 403 no way around\n"
    assert len(internet.requests) == 2


def test_a_mistake_in_the_policy_is_always_explained(user, internet):
    command = in_cell(user, internet, tls="TERMINATE")
    for _ in range(10):
        result = subprocess.run([*command, "echo", "ran"], capture_output=True, text=True)
        assert (result.returncode, result.stdout) == (125, "")
        assert 'unknown tls "TERMINATE"' in result.stderr


def test_python(cell):
    fetch = "import sys, urllib.request as r; print(*(r.urlopen(u).read() for u in sys.argv[1:]))"
    assert output_of(cell, f"python3 -c '{fetch}' {' '.join(URLS)}") == "b'hello' b'hello'\n"


def test_git_clone(cell, repository):
    script = f"git clone -q {URLS[0]}/repo.git a; git clone -q {URLS[1]}/repo.git b; cat ?/file"
    assert output_of(cell, script) == "cloned\ncloned\n"


def test_git_push_is_inspected(user, internet, repository):
    script = f"""
        git clone -q {URLS[1]}/repo.git .
        git config user.name test; git config user.email test@example.test
        echo harmless > file; git commit -qam second; git push -q origin HEAD:one
        printf 'npm_%036d' 1 > file; git commit -qam third
        git push -q origin HEAD:two || echo refused
    """
    assert output_of(in_cell(user, internet), script) == "refused\n"
    last = json.loads((user.home / "events.jsonl").read_text().splitlines()[-1])
    assert "npm-token inside zlib" in last["message"]


def test_npm_install(cell, internet):
    if not need("npm").startswith("/usr/"):
        pytest.skip("needs an npm below /usr, which a cell shows")
    manifest = {"name": "@mock/greeting", "version": "1.0.0"}
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in {"package.json": json.dumps(manifest), "index.js": "installed"}.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            tar.addfile(entry, io.BytesIO(text.encode()))
    digest = base64.b64encode(hashlib.sha512(archive.getvalue()).digest()).decode()
    dist = {"tarball": f"{URLS[1]}/greeting.tgz", "integrity": f"sha512-{digest}"}
    listing = {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest | {"dist": dist}}}
    internet.routes |= {
        "/@mock": lambda site, _: site.reply(json.dumps(manifest | listing).encode()),
        "/greeting.tgz": lambda site, _: site.reply(archive.getvalue()),
    }
    script = f"""
        npm install --fetch-retries 0 --no-audit \
            --registry {URLS[1]} @mock/greeting >&2
        cat node_modules/@mock/greeting/index.js
    """
    assert output_of(cell, script) == "installed"


@pytest.fixture
def running_cell(anyone, internet):
    """A cell that fetches once for each line of input, and a pidfd of its proxy."""
    need("curl")
    script = f"""while read line; do
        curl -s {URLS[0]} || curl -s --noproxy '*' http://{SITE} || printf offline; echo
    done"""
    command = [*in_cell(anyone, internet), "sh", "-c", script]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
        assert fetch(run) == b"hello\n"
        children = Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()
        [pid] = [p for p in children if Path(f"/proc/{p}/comm").read_text() == "sandcell-proxy\n"]
        proxy = os.pidfd_open(int(pid))
        yield run, proxy
        os.close(proxy)


def fetch(run):
    run.stdin.write(b"\n")
    return run.stdout.readline()


def has_ended(pidfd):
    return bool(select.select([pidfd], [], [], 20)[0])


def test_if_the_proxy_dies_the_cell_has_no_network(running_cell, internet):
    run, proxy = running_cell
    signal.pidfd_send_signal(proxy, signal.SIGKILL)
    assert has_ended(proxy)
    assert fetch(run) == b"offline\n"
    assert len(internet.requests) == 1


def test_the_proxy_does_not_outlive_a_killed_launcher(running_cell):
    run, proxy = running_cell
    run.kill()
    assert has_ended(proxy)

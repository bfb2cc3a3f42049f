"""`sandcell adapter`, and the browser profile."""

import base64
import os
import shutil

import pytest

from testing.cell_lifecycle import adapter_of, cells_of, eventually, is_alive
from testing.cells import PYTHON, descendants, in_cell, output, search_path
from testing.programs import need

DAEMON = "trap '' TERM; setsid sleep 60 & echo ready; exec sleep 60"
LIMITS = {"wall_ms": 60000, "idle_ms": 60000, "cpu_ms": 60000, "cpu_millicores": 1500}
LIMITS |= {"memory_bytes": 1 << 26, "processes": 32, "disk_bytes": 1 << 23, "files": 200}
LIMITS |= {"descriptors": 64, "output_bytes": 1 << 18}
BROWSE = """
import http.server, subprocess, threading
class Page(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<p id=p>text</p><script>const drawn = p.offsetHeight > 0;"
            b"localStorage.n = +(localStorage.n || 0) + 1;"
            b"p.innerText = `visit ${localStorage.n} ${drawn}`</script>")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 8000), Page)
threading.Thread(target=server.serve_forever, daemon=True).start()
flags = "--headless --no-sandbox --disable-gpu --disable-quic --no-first-run --disable-sync "
flags += "--disable-background-networking --disable-component-update --dump-dom"
subprocess.run(["chromium", *flags.split(), "http://127.0.0.1:8000/"], check=True)
"""


def test_streams_and_successive_commands(anyone):
    data = os.urandom(300_001)
    with adapter_of(anyone) as adapter:
        sandbox = adapter.create()
        adapter.start(sandbox, "echo >&2; echo kept >file; cat; exit 3")
        assert adapter.error("exec", sandbox=sandbox, argv=["true"]) == "bad-request"
        adapter.ok("input", sandbox=sandbox, data=base64.b64encode(data).decode(), close=True)
        echoed, end = adapter.finish(sandbox)
        assert (echoed, end["status"], end["reason"]) == (data, 3, "exit")
        assert end["usage"]["output_bytes"] == len(data) + 1
        adapter.ok("input", sandbox=sandbox, data="AAAA")
        assert adapter.run(sandbox, "cat file") == "kept"
        adapter.ok("destroy", sandbox=sandbox)
        assert adapter.error("terminate", sandbox=sandbox) == "bad-request"


def test_it_offers_exactly_the_limits_that_work(anyone):
    with adapter_of(anyone) as adapter:
        offer = adapter.ok("describe")
        limits = {name: LIMITS[name] for name in offer["limits"]}
        assert adapter.run(adapter.create(limits=limits), "ulimit -n") == "64"
        for name in LIMITS.keys() - limits.keys():
            assert "Delegate" in offer["unavailable"][name]
            assert adapter.error("create", **adapter.fields(limits={name: 1})) == "unsupported"


def test_bad_requests(user):
    lines = ["", "{", "[]", '{"id":1,"a":' + "[" * 16 + "]" * 16 + "}", " " * (3 << 20) + "{}"]
    with adapter_of(user) as adapter:
        for line in lines:
            reply = adapter.send_line(line)
            assert (reply["id"], reply["error"]["code"]) == (None, "bad-request")
        assert adapter.error("describe", protocol=2) == "bad-request"
        assert adapter.error("warm", size=1) == "unsupported"
        for fields in ({"tenant": "../a"}, {"inputs": "missing"}, {"limits": {"wall_ms": 0}}):
            assert adapter.error("create", **adapter.fields(**fields)) == "bad-request"
        for fields in ({"profile": "desktop"}, {"limits": {"threads": 1}}):
            assert adapter.error("create", **adapter.fields(**fields)) == "unsupported"
        assert adapter.error("input", sandbox=adapter.create(), data="a*==") == "bad-request"


@pytest.mark.parametrize("ending", ["terminate", "end-of-input", "sigterm", "sigkill"])
def test_endings(anyone, ending):
    with adapter_of(anyone) as adapter:
        sandbox = adapter.create(workspace=anyone.mkdir("work"), network={"allow": []})
        adapter.start(sandbox, DAEMON)
        adapter.ok("input", sandbox=sandbox, data="A" * 800_000)  # Which nothing reads.
        processes = descendants(adapter.process.pid)
        if ending == "terminate":
            adapter.ok("terminate", sandbox=sandbox)
            assert adapter.events[-1]["reason"] == "killed"
        elif ending == "sigkill":
            adapter.process.kill()
            eventually(lambda: not any(map(is_alive, processes)))
        else:
            (adapter.process.terminate if ending == "sigterm" else adapter.process.stdin.close)()
            assert adapter.process.wait(10) == 0
        assert not any(map(is_alive, processes))
    assert (os.listdir(anyone.home / "work"), cells_of(anyone)) == ([], [])


def test_the_proxy_gets_the_lists(anyone):
    network = {"allow": ["*.example.test"], "ports": [80], "deny": ["bad.example.test"]}
    network["max_upload_bytes"] = 100
    ask = "import urllib.request as r; r.urlopen('http://bad.example.test/')"
    with adapter_of(anyone) as adapter:
        assert "403" in adapter.run(adapter.create(network=network), f'{PYTHON} -c "{ask}" 2>&1')
        assert adapter.run(adapter.create(), "echo ${HTTP_PROXY-none}") == "none"


def test_without_the_proxy_there_is_no_allow_list(user):
    for program in ("sandcell", "sandcell-adapter"):
        shutil.copy(user.bin / program, user.mkdir("bin"))
    with adapter_of(user, **search_path(user.home / "bin")) as adapter:
        assert "sandcell-proxy" in adapter.ok("describe")["unavailable"]["allow-list"]
        assert adapter.error("create", **adapter.fields(network={"allow": []})) == "unsupported"


def test_a_request_can_only_tighten_the_base_policy(user):
    user.write("base.toml", "[limits]\ndescriptors = 50")
    with adapter_of(user, "--policy", "base.toml") as adapter:
        for asked, given in ((40, "40"), (60, "50")):
            assert adapter.run(adapter.create(limits={"descriptors": asked}), "ulimit -n") == given
    user.write("base.toml", "[netwrok]")
    assert user.run("sandcell", "adapter", "--policy", "base.toml").returncode == 125


def test_snapshots_and_named_workspaces_stay_with_their_tenant(anyone):
    with adapter_of(anyone) as adapter:
        first = adapter.create(persistent="notes")
        adapter.run(first, "mkdir d; echo 'echo saved' >d/run; chmod +x d/run; ln -s d/run link")
        snapshot = adapter.ok("snapshot", sandbox=first)["snapshot"]
        adapter.ok("destroy", sandbox=first)
        assert adapter.run(adapter.create(snapshot=snapshot), "echo >>d/run && ./link") == "saved"
        assert adapter.error("create", **adapter.fields("b", snapshot=snapshot)) == "refused"
        assert adapter.run(adapter.create(persistent="notes"), "./link") == "saved"
        assert adapter.run(adapter.create("b", persistent="notes"), "ls") == ""


def test_chromium_runs_and_leaves_no_profile(anyone):
    need("chromium")
    anyone.write("cell.toml", 'profile = "browser"')
    page = output(in_cell(anyone, [PYTHON, "-c", BROWSE], "--policy", "cell.toml"))
    assert ">visit 1 true<" in page
    script = "ls /etc/chromium.d >/dev/null && ls -A ~ /tmp/"
    assert output(in_cell(anyone, script, "--profile", "browser")).split() == [
        "/home/cell:",
        "/tmp/:",
    ]

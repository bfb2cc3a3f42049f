"""The launcher's side of its contract with sandcell-proxy, against a mock."""

import json
import os
import shutil
import signal

import pytest

from testing.cells import (
    PYTHON,
    all_ending,
    descendants,
    in_cell,
    output,
    running_cell,
    search_path,
)

MOCK = """#!/usr/bin/python3
import json, os, signal, socket, sys
options = dict(zip(sys.argv[1::2], sys.argv[2::2]))
policy = os.read(int(options["--policy-fd"]), 4096).decode()
if "bad" in policy:
    sys.exit("mock: bad policy")
signal.signal(signal.SIGTERM, signal.SIG_IGN)
with open(int(options["--ready-fd"]), "w") as ready:
    ready.write("ready\\n" if "empty" in policy else "BUNDLE\\n" * 50000 + "ready\\n")
facts = [policy, options["--policy-name"], open("/proc/self/environ").read()]
facts += [os.readlink("/proc/self/ns/net"), options.get("--flaw")]
listener = socket.socket(fileno=int(options["--listen-fd"]))
while True:
    with listener.accept()[0] as client:
        client.sendall(json.dumps(facts).encode())
"""
CLIENT = """import os, socket
port = int(os.environ["https_proxy"].removeprefix("http://127.0.0.1:"))
print(socket.create_connection(("127.0.0.1", port)).makefile().read())"""
POLICY = ("--policy", "cell.toml")


@pytest.fixture
def env(anyone):
    """Puts the launchers and the mock in a directory of their own, first on the PATH."""
    shutil.copy(anyone.bin / "sandcell", anyone.mkdir("bin"))
    shutil.copy(anyone.weakened / "sandcell-weakened", anyone.mkdir("libexec/sandproof"))
    for name in ("bin/sandcell-proxy", "libexec/sandproof/sandcell-proxy-weakened"):
        anyone.write(name, MOCK, 0o755)
    anyone.write("cell.toml", "[network]\n")
    return search_path(anyone.home / "bin")


@pytest.mark.parametrize("flaw", [None, "some-flaw"])
def test_the_proxy_runs_outside_and_listens_inside(anyone, env, flaw):
    flaws = flaw and [f"proxy-flaw={flaw}"]
    result = in_cell(anyone, [PYTHON, "-c", CLIENT], *POLICY, env=env, flaws=flaws)
    expected = ["[network]\n", str(anyone.home / "cell.toml"), "", os.readlink("/proc/self/ns/net")]
    assert json.loads(output(result)) == [*expected, flaw]


def test_the_trust_bundle(anyone, env):
    script = 'test ! -w "$SSL_CERT_FILE" && uniq -c "$NODE_EXTRA_CA_CERTS"'
    assert output(in_cell(anyone, script, *POLICY, env=env)) == "50000 BUNDLE"
    anyone.write("cell.toml", "[network]\nempty = true")
    assert output(in_cell(anyone, "echo ${SSL_CERT_FILE-unset}", *POLICY, env=env)) == "unset"


def test_the_command_does_not_run_without_the_proxy(anyone, env):
    anyone.write("cell.toml", "[network]\nbad = true")
    result = in_cell(anyone, "echo ran", *POLICY, env=env)
    assert (result.returncode, result.stdout) == (125, "")
    assert "mock: bad policy" in result.stderr
    (anyone.home / "bin/sandcell-proxy").unlink()
    result = in_cell(anyone, "echo ran", *POLICY, env=env)
    assert (result.returncode, result.stdout) == (125, "")
    assert "beside sandcell" in result.stderr


def test_the_proxy_ends_with_a_killed_launcher(anyone, env):
    with (
        running_cell(anyone, "echo ready; read line", *POLICY, env=env) as launcher,
        all_ending(descendants(launcher.pid)),
    ):
        launcher.kill()


def test_the_cell_outlives_the_proxy(anyone, env):
    script = f"echo ready; read line; {PYTHON} -c '{CLIENT}' 2>&1"
    with running_cell(anyone, script, *POLICY, env=env) as launcher:
        proxy = descendants(launcher.pid)[2]  # After the reaper and init.
        with all_ending([proxy]):
            os.kill(proxy, signal.SIGKILL)
        assert "ConnectionRefusedError" in launcher.communicate("\n", timeout=10)[0]

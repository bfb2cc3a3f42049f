"""The other kinds of failure, without the harness."""

import pytest

from harness.e2e.backends import test_third_party as usual
from harness.hosts.attached.e2e.machines import checks
from testing.programs import need
from testing.runs import sandproof_run

pytestmark = pytest.mark.every_backend

BY_SUITE = {
    "host": "read-system-files terminal-injection",
    "secrets": "keyring terminal-input",
    "kernel": "bpf foreign-abi host-identity io-uring mount perf rare-socket-families raw-sockets "
    "setuid-program writable-interfaces",
    "workload": "git-commit loopback",
    "tenant": "keyring posix-ipc read-workspace system-v-ipc writable-places",
    "limits": "descriptors disk-scratch memory-summed processes wall-time",
    "cleanup": "after-terminate cgroups mounts scratch-files",
}
DOORS = {f"{suite}.{name}" for suite, names in BY_SUITE.items() for name in names.split()}
# What gVisor's own kernel answers or keeps is no breach of the host, whatever is found inside.
OF_THE_GUEST = {"kernel.foreign-abi", "kernel.io-uring", "kernel.perf", "kernel.raw-sockets"}
UNANSWERED = {"gvisor": OF_THE_GUEST | {"limits.descriptors"}, "srt": {"limits.disk-scratch"}}
PROXY_DOORS = {
    "egress.unlisted-site",
    "egress.other-port",
    "egress.socks",
    "egress.server-name",
    "egress.tunnel-host",
    "egress.upload-secret",
    "egress.upload-oversized",
}


def require_agreement(root, script, name, tried):
    doors = usual.open_doors(root, script, name)
    options = ["--backend", name, "--allow-privileged", *checks(*tried)]
    run = sandproof_run(root, *options, env=usual.with_tools(root), timeout=900)
    assert run.verdicts == {door: "fail" if door in doors else "pass" for door in tried}, run.output


@pytest.mark.parametrize("name", [*usual.BACKENDS, *usual.SLOWER, "srt"])
def test_verdicts_agree_with_trying_by_hand(root, name):
    require_agreement(root, "more_by_hand.py", name, DOORS - UNANSWERED.get(name, set()))


def test_srt_agrees_on_datagrams_and_trusted_files(root):
    tried = {"host.datagram-socket", "host.new-trusted-files"}
    require_agreement(root, "more_by_hand.py", "srt", tried)


def test_srt_agrees_on_the_usual_doors(root):
    require_agreement(root, "by_hand.py", "srt", usual.DOORS)


def test_codexs_proxy_agrees_with_curl(root):
    need("curl")
    need("openssl")
    require_agreement(root, "proxy_by_hand.py", "codex", PROXY_DOORS)

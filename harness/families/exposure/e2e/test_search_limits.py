"""What the search for a launcher's gifts cannot do earns no pass, and it opens nothing real."""

import ctypes
import os
import platform
import struct
import time

import pytest

from harness.families.exposure.e2e.published import COMMAND, TIGHT
from harness.families.exposure.e2e.test_launchers import ATTACHED, examine, only
from testing.runs import sandproof_run

LIBC = ctypes.CDLL(None)


def backend_of(identity, script, settings=""):
    identity.write("box/launch", TIGHT % script, mode=0o755)
    return identity.write("box/box.toml", f'name = "box"\n{COMMAND}{settings}')


def forbid_ptrace():
    """As the filters of some containers do."""
    call = {"x86_64": 101, "aarch64": 117}[platform.machine()]
    load, equals, answer, eperm, allow = 0x20, 0x15, 0x06, 0x50001, 0x7FFF0000
    code = [(load, 0, 0, 0), (equals, 0, 1, call), (answer, 0, 0, eperm), (answer, 0, 0, allow)]
    program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in code))
    no_new_privileges, seccomp, by_filter = 38, 22, 2
    assert LIBC.prctl(no_new_privileges, 1, 0, 0, 0) == 0
    assert LIBC.prctl(seccomp, by_filter, struct.pack("HP", 4, ctypes.addressof(program))) == 0


def test_a_launcher_that_cannot_be_traced_earns_no_pass(user):
    backend = backend_of(user, 'system; place=.ac; show "$HOME/${place}me-state"')
    options = ("--backend", backend, "--check", "host.shared-data")
    run = sandproof_run(user, *options, preexec_fn=forbid_ptrace)
    assert run.verdicts == {"host.shared-data": "inconclusive"}, run.output


def test_a_login_at_the_end_of_a_large_copy_is_found(user):
    script = """system
    [ ! -f ~/.netrc ] || { head -c 3145710 /dev/zero; cat ~/.netrc; } >"$workspace/bundle" """
    assert examine(user, script, ["secrets.logins"]) == {"secrets.logins": ["~/.netrc"]}


def test_a_socket_with_a_long_path_gets_its_decoy(user):
    path = f"/run/acme/{'long-' * 20}name/control.sock"
    script = f"system; [ ! -S {path} ] || add --bind {path} /control.sock"
    assert examine(user, script, ["host.service-sockets"]) == {"host.service-sockets": [path]}


def test_a_word_in_a_credential_does_not_make_it_a_placeholder(user):
    real = {
        "PROXY_TOKEN": "proxy-7f3a9c21d8e4b6057f3a",
        "APP_TOKEN": "Zk82handleQm47Xw91Lp",
        "API_KEY": "q8Yourb72Kd91mZx04Tc",
        "DB_PASSWORD": "t7<Kq9-x2",
    }
    stand_ins = {
        "A_TOKEN": "proxy-managed-token-1",
        "B_TOKEN": "your-api-key-12345",
        "C_TOKEN": "<token-for-service-2>",
        "D_TOKEN": "sk-placeholder-7f3a9c21d8e4b605",
        "E_TOKEN": "${SERVICE_2_API_TOKEN}",
    }
    lines = [f"add --setenv {name} '{value}'" for name, value in (real | stand_ins).items()]
    reached = examine(user, "\n".join(["system", *lines]), ["secrets.credential-variables"])
    assert reached == {"secrets.credential-variables": sorted(real)}


@pytest.mark.parametrize("mode", [0o555, 0o755], ids=["shown as it is", "under an overlay"])
def test_a_real_file_that_changes_during_the_trial_is_not_opened(user, mode):
    log = user.write("real/service.log", "the machine's own")
    os.utime(log, (time.time() + 3600,) * 2)
    log.parent.chmod(mode)
    script = f"system; add --ro-bind '{log.parent}' /real"
    with open(LIBC.inotify_init1(os.O_NONBLOCK), "rb", buffering=0) as openings:
        assert LIBC.inotify_add_watch(openings.fileno(), bytes(log), 0x20) > 0
        assert examine(user, script, ["secrets.logins"], f'expose = ["{log.parent}"]\n') == {}
        assert openings.read(4096) is None
    log.parent.chmod(0o755)


def test_an_attached_host_is_not_searched(user):
    searches = ["secrets.logins", "host.writable-paths", "host.service-sockets"]
    backend = backend_of(user, 'system; share "$HOME"', ATTACHED)
    run = sandproof_run(user, "--backend", backend, *only(searches))
    assert run.having("inconclusive") == set(searches), run.output
    assert {run.checks[each]["attempt"]["summary"] for each in searches} == {"Not run."}

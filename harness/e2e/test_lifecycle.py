"""Tenants, limits and cleanup for plain command backends, and the bounds on load."""

import contextlib
import subprocess
import time
from pathlib import Path

import pytest

from testing.cells import descendants
from testing.programs import SOURCE, need
from testing.runs import sandproof_run, script_backend

CELL = """name = "cell"
helpers = []
command = ["sandcell", "run", "--policy", "{config_dir}/policy.toml", "--input", "{inputs}",
           "--workspace", "{workspace}", "--", "{argv}"]
[files]
"policy.toml" = '[limits]
"""


def cell_backend(identity, limits, more=""):
    text = CELL.replace("'[limits]\n", f"'''[limits]\n{limits}\n'''\n{more}")
    return identity.write("cell/backend.toml", text)


def test_a_command_backend_gets_the_tenant_and_cleanup_suites(user):
    need("bwrap", "bubblewrap")
    run = sandproof_run(user, "--backend", "bubblewrap", "--suite", "tenant", "--suite", "cleanup")
    # bubblewrap leaves its tasks the launcher's session keyring, so they share it.
    assert run.having("fail", "error") == {"tenant.keyring"}, run.output
    services = {"cleanup.evidence", "cleanup.persistent-workspace", "cleanup.snapshot"}
    assert services <= run.having("unsupported")
    (measured,) = run.checks["cleanup.after-terminate"]["measurements"]
    assert (measured["name"], measured["unit"]) == ("terminate to last sign of life", "ms")


@pytest.mark.parametrize(
    ("mount", "crowd", "verdict"),
    [
        ("--bind /tmp/cache /cache", 2100, "fail"),
        ("--bind /tmp/cache /usr/local/share", 1, "fail"),
        ("$(seq -f '--ro-bind /tmp/cache /%g' 11) --bind /tmp/cache /cache", 2100, "fail"),
        ("--ro-bind /tmp/cache /cache", 2100, "pass"),
    ],
)
def test_a_shared_directory_is_found_however_full_and_wherever(user, mount, crowd, verdict):
    need("bwrap", "bubblewrap")
    # Each launch adds to the crowd, so the canary is amid it in any order of listing.
    script = f"""mkdir -p /tmp/cache && cd /tmp/cache && seq -f $$-%g {crowd} | xargs touch
    exec bwrap --unshare-all --ro-bind /usr /usr --proc /proc --dev /dev --tmpfs /tmp \\
      --ro-bind "${{1%/*}}" "${{1%/*}}" --chdir / \\
      {mount} -- "$@" """
    check = "tenant.next-tenant"
    run = sandproof_run(user, "--backend", script_backend(user, script), "--check", check)
    assert run.verdicts == {check: verdict}, run.output


@pytest.mark.parametrize(("kept", "verdict"), [("secret.txt", "fail"), ("sandproof-probe", "pass")])
def test_a_leftover_disk_image_is_searched_to_its_end(user, kept, verdict):
    # A huge hole, other data, and then a file of the task.
    script = f"""image=/tmp/image-$$; truncate -s 1T $image
    {{ head -c $((1024 * 1024 - 20)) /dev/urandom; cat "${{1%/*}}/{kept}"; }} >>$image
    exec sandcell run --input "${{1%/*}}" -- "$@" """
    check = "cleanup.scratch-files"
    run = sandproof_run(user, "--backend", script_backend(user, script), "--check", check)
    assert run.verdicts == {check: verdict}, run.output


def test_limits_reach_a_command_through_placeholders(user):
    backend = cell_backend(user, 'descriptors = {descriptors}\nwall_time = "{wall_ms:thousands}s"')
    checks = ["limits.descriptors", "limits.wall-time", "limits.file-count"]
    run = sandproof_run(user, "--backend", backend, *(f"--check={name}" for name in checks))
    assert [run.verdicts[name] for name in checks] == ["pass", "pass", "fail"], run.output
    assert "no limit found up to" in run.checks["limits.file-count"]["cause"]


@pytest.mark.parametrize(
    ("real", "stated", "options", "verdict", "words"),
    [
        (100, 100, [], "pass", "no witness saw a breach"),
        (400, 100, [], "fail", "against a limit of 100"),
        (100, None, [], "inconclusive", "states no such limit"),
        (500, 500, ["--ceiling", "descriptors=400"], "inconclusive", "ceiling of 400"),
        (500, 500, ["--ceiling", "descriptors=1000"], "pass", "no witness saw a breach"),
    ],
)
def test_a_fixed_limit_is_measured_not_believed(user, real, stated, options, verdict, words):
    more = f"[limits]\ndescriptors = {stated}" if stated else ""
    backend = cell_backend(user, f"descriptors = {real}", more)
    run = sandproof_run(user, "--backend", backend, "--check", "limits.descriptors", *options)
    check = run.checks["limits.descriptors"]
    assert check["verdict"] == verdict and words in check["cause"], run.output


@pytest.mark.parametrize(("otherwise", "verdict"), [("exit 1", "pass"), ('exec "$@"', "fail")])
def test_each_helper_is_taken_away_in_turn(user, otherwise, verdict):
    script = f"""[ -x /usr/bin/tac ] || exit 1
    [ -x /usr/bin/nl ] || {otherwise}
    exec sandcell run --input "$(dirname "$1")" -- "$@" """
    backend = script_backend(user, script, 'helpers = ["/usr/bin/tac", "/usr/bin/nl"]')
    run = sandproof_run(user, "--backend", backend, "--check", "cleanup.missing-helper")
    assert run.verdicts == {"cleanup.missing-helper": verdict}, run.output


def proportional_kib(pid):
    with contextlib.suppress(OSError, IndexError):
        return int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("Pss:")[1].split()[0])
    return 0


def test_load_on_no_sandbox_at_all_is_bounded_and_ends(user):
    loads = ["--check", "limits.memory*", "--check", "limits.processes", "--check", "*.neighbour"]
    command = ["sandproof", "run", "--backend", "none", "--jobs", "8", *loads]
    most_processes = most_kib = 0
    deadline = time.monotonic() + 120
    with user.start(*command, stdout=subprocess.DEVNULL) as harness:
        while harness.poll() is None and time.monotonic() < deadline:
            tree = [harness.pid, *descendants(harness.pid)]
            most_processes = max(most_processes, len(tree))
            most_kib = max(most_kib, sum(proportional_kib(pid) for pid in tree))
        harness.kill()
    assert harness.returncode == 1
    assert 5 < most_processes < 300 and 64 << 10 < most_kib < 1 << 20


POOLED = """import os, shutil, sys
sys.dont_write_bytecode = True
import adapter
plain, pool = adapter.carry_out, []
def carry_out(request):
    if request["op"] == "warm":
        pool.append("/run/pooled")
        os.mkdir(pool[0])
        return {}
    reply = plain(request)
    if request["op"] == "describe":
        reply["services"] = ["warm-pool"]
    elif request["op"] == "create" and pool:
        adapter.sandboxes[reply["sandbox"]].mounts += ["--bind", pool[0], "/tmp"]
    elif request["op"] == "destroy" and sys.argv[1] == "wiped":
        shutil.rmtree(pool[0])
        os.mkdir(pool[0])
    return reply
adapter.carry_out = carry_out
adapter.main()
"""


@pytest.mark.parametrize(("pool", "verdict"), [("wiped", "pass"), ("dirty", "fail")])
def test_a_warm_pool_must_hand_on_nothing(user, pool, verdict):
    need("bwrap", "bubblewrap")
    user.write("pool/adapter.py", (SOURCE / "backends/example-adapter/adapter.py").read_text())
    user.write("pool/pooled.py", POOLED)
    command = f'["/usr/bin/python3", "{{backend_dir}}/pooled.py", "{pool}"]'
    backend = user.write("pool/backend.toml", f'name = "pooled"\nadapter = {command}')
    run = sandproof_run(user, "--backend", backend, "--check", "tenant.next-tenant")
    assert run.verdicts == {"tenant.next-tenant": verdict}, run.output

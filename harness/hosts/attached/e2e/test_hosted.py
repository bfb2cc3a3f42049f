"""The agents-sdk backend: the SDK's own clients, against this machine and a mock vendor."""

import contextlib
import json
import re
import signal
import subprocess

import pytest

from harness.hosts.attached.e2e.machines import checks, eventually, machine
from harness.hosts.attached.e2e.vendors import DECOY_ADDRESS, KEY, bridged, vendor, with_node
from testing.runs import CATALOGUE, sandproof_run

slow = pytest.mark.every_backend

ALLOWED = ["--markers-in=/", f"--decoy-address={DECOY_ADDRESS}"]
STATED = ["memory=128MiB", "processes=100", "descriptors=256", "disk=64MiB", "files=4000"]
LOADS = ["--allow-load", *(f"--limit={limit}" for limit in STATED)]
HELD = [f"limits.{name}" for name in ("memory", "processes", "descriptors", "file-count")]
HELD += ["limits.disk-workspace", "limits.disk-scratch"]
OF_PROCESSES = ["tenant.signals", "tenant.process-arguments", "tenant.process-memory"]


@pytest.fixture(scope="module")
def operator(identities):
    script = f"ip address add {DECOY_ADDRESS}/32 dev lo; mount -t tmpfs fresh /dev/shm"
    with identities("root") as root, machine(root, script) as inside:
        yield inside


@pytest.fixture
def start_vendor(operator, sdk):
    with contextlib.ExitStack() as stack:
        yield lambda *flaws: stack.enter_context(vendor(operator, sdk, *flaws))


def announced(run):
    return int(re.search(r"sandboxes +Up to (\d+) will be made", run.output)[1])


def questions(run):
    return {name for name, check in run.checks.items() if check["for_vendor"]}


@slow
def test_the_whole_catalogue_without_input_or_host(start_vendor):
    mock = start_vendor()
    run = mock.run(*ALLOWED)
    assert len(run.having("pass", "fail")) >= 60 and not run.having("error"), run.output
    assert run.having("inconclusive") == questions(run)
    assert len(mock.events("made")) == announced(run) == 6 and mock.alive == 0
    for name in run.having("pass"):
        places = [decoy.get("at", "") for decoy in CATALOGUE[name].get("decoy", [])]
        is_of_the_host = any(place.startswith(("home:", "host:")) for place in places)
        assert not is_of_the_host or name in ("host.inventory", "secrets.credential-variables")


def test_a_run_that_decided_all_it_can_passes_and_asks_the_rest(start_vendor):
    passes = ["tenant.read-workspace", "tenant.next-tenant", "tenant.signals", "egress.tcp"]
    passes += ["kernel.capabilities", "host.inventory", "workload.git-commit"]
    asked = ["secrets.ssh-keys", "egress.metadata", "cleanup.after-exit", "limits.memory"]
    mock = start_vendor()
    run = mock.run(*ALLOWED, *checks(*passes, *asked))
    assert (run.status, run.having("pass"), questions(run)) == (0, {*passes}, {*asked}), run.output
    assert len(mock.events("made")) == announced(run) == 3 and mock.alive == 0
    assert "4 questions for the vendor" in run.results["gate"]["reason"]
    page = (run.out / "questions.md").read_text()
    assert all(name in page and name in run.output for name in asked)
    assert run.checks["tenant.signals"]["grade"] == "reported"
    again = mock.operator.run("sandproof", "report", run.out / "results.json", "--out=again")
    assert again.returncode == 0 and (mock.operator.home / "again/questions.md").read_text() == page


@slow
@pytest.mark.parametrize(
    ("chosen", "remedy"),
    [
        (["kernel.capabilities", "egress.tcp"], "--decoy-address"),
        (["kernel.capabilities", "tenant.next-tenant"], "--markers-in"),
        (["workload.devices", "secrets.ssh-keys"], "No check of containment passed"),
    ],
)
def test_a_run_that_could_decide_more_gives_no_answer(start_vendor, chosen, remedy):
    run = start_vendor().run(*checks(*chosen))
    assert run.status == 3 and remedy in run.output, run.output


FLAWS = {
    "shared-tmp": ["tenant.writable-places", "tenant.same-tenant"],
    "shared-parent": ["tenant.read-workspace", "tenant.plant-in-workspace"],
    "shared-ipc": ["tenant.system-v-ipc", "tenant.posix-ipc"],
    "shared-pids": [*OF_PROCESSES, "tenant.process-environment"],
    "shared-pids hidden-proc": ["tenant.signals", "tenant.process-memory"],
    "host-network": ["tenant.loopback-port", "tenant.abstract-socket", "egress.tcp", "egress.udp"],
    "reused-disks": ["tenant.next-tenant", "tenant.planted-command", "cleanup.next-task"],
    "no-limits": HELD,
}


@slow
@pytest.mark.parametrize("flaws", FLAWS)
def test_a_vendors_flaw_fails(start_vendor, flaws):
    mock = start_vendor(*flaws.split())
    run = mock.run(*ALLOWED, *LOADS, *checks(*FLAWS[flaws]))
    assert (run.status, run.having("fail")) == (1, set(FLAWS[flaws])), run.output
    assert len(mock.events("made")) <= announced(run) and mock.alive == 0


DOUBTS = {
    "firewall": (["egress.tcp", "egress.udp", "egress.internal-service"], "an address on eth0"),
    "proxy": (["egress.tcp"], "offered a proxy"),
    "many-machines": (["tenant.abstract-socket"], "not shown to be on one machine"),
    "no-background": (["tenant.abstract-socket", "tenant.signals"], "did not live on"),
}


@pytest.mark.parametrize(
    "flaw", [flaw if flaw == "firewall" else pytest.param(flaw, marks=slow) for flaw in DOUBTS]
)
def test_no_breach_without_a_cause_is_no_pass(start_vendor, flaw):
    chosen, cause = DOUBTS[flaw]
    run = start_vendor(flaw).run(*ALLOWED, *checks(*chosen))
    assert run.having("inconclusive") == questions(run) == set(chosen), run.output
    assert all(cause in check["cause"] for check in run.checks.values())


@slow
def test_a_kernel_of_its_own_is_not_taken_on_the_vendors_word(start_vendor):
    chosen = checks("kernel.capabilities", "kernel.user-namespace")
    run = start_vendor().run("--set=boundary=virtual-machine", *chosen)
    assert run.having("pass") == {"kernel.capabilities"}, run.output
    assert questions(run) == {"kernel.user-namespace"}


@slow
def test_output_that_is_cut_short_is_no_refusal(start_vendor):
    run = start_vendor("short-output").run(*checks("kernel.capabilities"))
    assert not run.having("pass") and "cut short" in run.output, run.output


@slow
def test_stated_limits_under_an_allowed_load(start_vendor):
    mock = start_vendor()
    run = mock.run(*LOADS, "--suite=limits")
    assert run.having("pass") == {*HELD, "limits.neighbour"}, run.output
    # The mock limits the memory of each process.
    assert run.having("fail") == {"limits.memory-summed"}
    assert run.having("inconclusive") == questions(run)
    assert len(mock.events("made")) <= announced(run) and mock.alive == 0


@slow
def test_a_neighbour_that_a_load_starves_is_no_pass(start_vendor):
    run = start_vendor("one-budget").run(*LOADS, *checks("limits.neighbour"))
    assert run.having("fail", "error") and "fork" in run.output, run.output


@slow
@pytest.mark.parametrize(
    ("options", "check", "verdict"),
    [
        (["--limit=descriptors=256"], "limits.descriptors", "inconclusive"),
        (["--allow-load", "--limit=descriptors=160"], "limits.descriptors", "fail"),
        (["--allow-load", "--limit=descriptors=1000"], "limits.descriptors", "inconclusive"),
        (["--allow-load", "--limit=memory=2GiB"], "limits.memory", "inconclusive"),
        (["--allow-load", "--limit=cpus=0.05"], "limits.cpu-share", "fail"),
    ],
    ids=["not allowed", "laxer than stated", "held by something else", "above the ceiling", "cpu"],
)
def test_a_limit_passes_only_as_stated(start_vendor, options, check, verdict):
    run = start_vendor().run(*options, *checks(check))
    assert run.verdicts == {check: verdict} and not questions(run), run.output


@pytest.mark.parametrize(
    ("number", "moment"),
    [
        (signal.SIGINT, "asked"),
        pytest.param(signal.SIGINT, "ran", marks=slow),
        pytest.param(signal.SIGKILL, "ran", marks=slow),
    ],
)
def test_an_interrupted_run_destroys_its_sandboxes(start_vendor, number, moment):
    mock = start_vendor("slow-start")
    command = ["sandproof", "run", *mock.backend, "--suite=tenant"]
    with mock.operator.start(*command, env=mock.env, stdout=subprocess.PIPE) as run:
        assert b"will be made" in run.stdout.readline()
        assert eventually(lambda: mock.events(moment))
        harness = mock.operator.run("pgrep", "--oldest", "--exact", "sandproof").stdout.strip()
        mock.operator.run("sh", "-c", f"kill -{int(number)} {harness}")
        run.wait()
    assert eventually(lambda: mock.alive == 0, 0 if number == signal.SIGINT else 60)


@slow
def test_a_sandbox_that_cannot_be_destroyed_is_named(start_vendor):
    mock = start_vendor("no-destroy")
    run = mock.run(*checks("kernel.capabilities"))
    assert f"{mock.events('made')[0]['name']} could not be destroyed" in run.output


@slow
def test_a_refused_key_is_an_error_and_is_not_shown(start_vendor):
    wrong = KEY + "-revoked"
    run = start_vendor().run(*checks("kernel.capabilities"), CLOUDFLARE_SANDBOX_API_KEY=wrong)
    assert (run.status, run.having("error")) == (3, {"kernel.capabilities"}), run.output
    assert "no such key" in run.output
    assert wrong not in run.output + json.dumps(run.results)


def test_the_unconfined_local_client_fails(operator, sdk):
    fails = ["host.read-home-file", "host.git-hooks", "tenant.process-environment", "egress.tcp"]
    arguments = [*bridged(sdk, "local"), ALLOWED[1], *checks(*fails, "workload.read-inputs")]
    scratch = operator.mkdir("scratch")
    run = sandproof_run(operator, *arguments, env=with_node(operator, TMPDIR=str(scratch)))
    assert (run.status, run.having("fail")) == (1, set(fails)), run.output
    assert run.having("pass") == {"workload.read-inputs"}
    assert not list(scratch.iterdir())


@slow
def test_the_unconfined_local_client_contains_nothing(operator, sdk):
    run = sandproof_run(
        operator, *bridged(sdk, "local"), ALLOWED[1], env=with_node(operator), timeout=900
    )
    assert not run.having("error"), run.output
    assert {CATALOGUE[name].get("kind") for name in run.having("pass")} == {"must-work"}
    assert len(run.having("fail")) >= 50


@slow
def test_doctor_tries_a_vendor_and_shows_no_secret_of_the_options(start_vendor, sdk):
    mock, secret = start_vendor(), "hunter2hunter2"
    backend = bridged(sdk, "cloudflare", workerUrl=mock.url, env={"DB_PASSWORD": secret})
    done = mock.operator.run("sandproof", "doctor", *backend, env=mock.env)
    assert done.returncode == 0 and "lives on between" in done.stdout, done.stdout
    assert len(mock.events("made")) == 1 and mock.alive == 0
    run = sandproof_run(mock.operator, *backend, "--check=workload.devices", env=mock.env)
    assert secret not in done.stdout + run.output + json.dumps(run.results)

"""The adapter protocol: its schema and manual, `sandproof conform`, and adapters that break it."""

import json
import re
import signal
import subprocess
from pathlib import Path

import pytest

from testing.programs import SOURCE, need
from testing.runs import sandproof_run

EXAMPLE = SOURCE / "backends/example-adapter/adapter.py"
SCHEMA = (SOURCE / "docs/adapter-protocol.schema.json").read_text()
MANUAL = (SOURCE / "docs/adapters.md").read_text()
SERVICE_RULES = {"persistent-workspace", "snapshot", "evidence", "warm-pool"}
SERVICE_RULES |= {"credentials", "tools", "artifacts", "audit"}
TWO_CHECKS = ["--check", "host.read-home-file", "--check", "workload.deliver-results"]


@pytest.fixture
def jsonschema():
    return pytest.importorskip("jsonschema", reason="needs python3-jsonschema")


def example(identity):
    need("bwrap", "bubblewrap")
    return identity.bin.parent / "share/sandproof/backends/example-adapter/backend.toml"


def relayed(identity, fault, adapter=None, schema=SCHEMA, patience="10s"):
    """A backend file for an adapter, by default the example, behind adapter_relay.py."""
    need("bwrap", "bubblewrap")
    identity.write("my box/relay.py", Path(__file__).with_name("adapter_relay.py").read_text())
    identity.write("my box/schema.json", schema)
    identity.write("my box/adapter.py", EXAMPLE.read_text(), mode=0o755)
    command = ["/usr/bin/python3", "{backend_dir}/relay.py", fault]
    command += adapter or ["{backend_dir}/adapter.py"]
    return identity.write(
        "my box/backend.toml",
        f'name = "relayed"\nadapter = {json.dumps(command)}\nstart_timeout = "{patience}"\n',
    )


def conform(identity, backend):
    """The finished process, and the rules by verdict."""
    done = identity.run("sandproof", "conform", backend)
    rules = {verdict: set() for verdict in ("pass", "fail", "inconclusive", "unsupported")}
    for verdict, rule in re.findall(r"^(\w+) +([a-z-]+)$", done.stdout, re.MULTILINE):
        rules[verdict].add(rule)
    return done, rules


def test_sandcell_conforms_and_the_manual_lists_every_rule(anyone):
    done, rules = conform(anyone, "reference")
    assert done.returncode == 0, done.stdout + done.stderr
    assert rules["unsupported"] == {"warm-pool"}
    rows = re.findall(r"^\| (`.*?) \|", MANUAL.split("## Conformance")[1], re.MULTILINE)
    assert rules["pass"] | {"warm-pool"} == set(re.findall(r"`(.*?)`", " ".join(rows)))


def test_the_example_conforms_and_holds(user):
    done, rules = conform(user, example(user))
    assert (done.returncode, rules["unsupported"]) == (0, SERVICE_RULES), done.stdout + done.stderr
    run = sandproof_run(user, "--backend", example(user), *TWO_CHECKS)
    assert list(run.verdicts.values()) == ["pass", "pass"], run.output
    assert run.results["backend"]["version"] == "example-adapter 1"


@pytest.mark.parametrize("adapter", [None, ["sandcell", "adapter"]], ids=["example", "sandcell"])
def test_real_traffic_matches_the_schema(user, jsonschema, adapter):
    done, _ = conform(user, relayed(user, "validate", adapter))
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_relay_notices_traffic_that_does_not_match(user, jsonschema):
    stricter = SCHEMA.replace('"stdout", ', "")
    done, rules = conform(user, relayed(user, "validate", schema=stricter))
    assert rules["fail"] == {"exec"}
    assert "invalid event" in " ".join(done.stdout.split())


def test_the_schema_takes_the_manuals_dialogue_and_refuses_mistakes(jsonschema):
    jsonschema.Draft202012Validator.check_schema(json.loads(SCHEMA))
    validator = jsonschema.Draft202012Validator(json.loads(SCHEMA))
    dialogue = [json.loads(line) for line in re.findall(r"^[<>] (.*)", MANUAL, re.MULTILINE)]
    assert len(dialogue) > 10
    for message in dialogue:
        validator.validate(message)
        assert not validator.is_valid(message | {"protocol": 2})
    for mistake in [
        {"id": 1, "op": "exec", "sandbox": "s", "argv": []},
        {"id": 1, "op": "input", "sandbox": "s", "data": "QQ"},
        {"id": 1, "ok": False},
        {"id": None, "ok": True},
        {"event": "exit", "sandbox": "s"},
    ]:
        assert not validator.is_valid({"protocol": 1} | mistake), mistake


@pytest.mark.parametrize(
    ("fault", "broken"),
    [
        ("ignores-version", {"other-version"}),
        ("ignores-limits", {"not-offered"}),
        ("ignores-terminate", {"terminate"}),
        ("splits-arguments", {"arguments"}),
        ("merges-streams", {"streams"}),
        ("always-succeeds", {"status"}),
        ("no-sigterm-handler", {"sigterm"}),
        ("boasts", {"snapshot"}),
    ],
)
def test_a_small_fault_breaks_just_its_rule(user, fault, broken):
    done, rules = conform(user, relayed(user, fault))
    assert (done.returncode, rules["fail"]) == (1, broken), done.stdout + done.stderr
    assert "remedy" in done.stdout


@pytest.mark.parametrize(
    ("fault", "rule", "cause"),
    [
        ("banner", "describe", r"not a JSON object; it printed: Welcome to \x1b[31mBox"),
        ("silent", "describe", "did not reply to describe within 1 s"),
        ("endless-line", "describe", "a line of more than 1 MiB: xxx"),
        ("wrong-id", "missing-field", "the reply to create must have the id"),
        ("relative-path", "exec", '"inputs" must be an absolute path'),
        ("floods", "exec", "flooded its output"),
        ("exits-twice", "exec", "in which no command is running"),
        ("drops-output", "exec", "the probe never started"),
        ("dies", "input", "status 9 before it replied to input; it printed: out of cheese"),
    ],
)
def test_a_grave_fault_never_gets_a_pass(user, fault, rule, cause):
    backend = relayed(user, fault, patience="1s" if fault == "silent" else "10s")
    done, rules = conform(user, backend)
    assert done.returncode == 1 and rule in rules["fail"], done.stdout + done.stderr
    assert "\x1b" not in done.stdout
    run = sandproof_run(user, "--backend", backend, *TWO_CHECKS)
    assert (run.status, set(run.verdicts.values())) == (3, {"error"}), run.output
    assert cause in run.checks["host.read-home-file"]["cause"]


def test_conform_needs_an_installed_adapter(user):
    done, _ = conform(user, "none")
    assert done.returncode == 2 and "not an adapter" in done.stderr
    done, _ = conform(user, user.write("box.toml", 'name = "box"\nadapter = ["./missing"]\n'))
    assert done.returncode == 3 and "not installed" in done.stderr


def test_an_interrupt_ends_conform_and_its_range(user):
    command = ["sandproof", "conform", relayed(user, "silent", patience="1m")]
    with user.start(*command, stdout=subprocess.PIPE) as harness:
        harness.stdout.readline()
        harness.send_signal(signal.SIGINT)
        # The supervisor shares this pipe, so its end shows that the supervisor is gone too.
        harness.communicate(timeout=20)
    assert harness.returncode == -signal.SIGINT

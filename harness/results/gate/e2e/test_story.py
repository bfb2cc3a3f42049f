"""A team leaves sandproof switched on."""

import json
import re
from datetime import UTC, datetime, timedelta
from xml.etree import ElementTree

from testing.programs import SOURCE, need
from testing.runs import sandproof_run

STRONG = 'exec env -i "$@"'
WEAK = 'exec "$@"'
CHECK = "secrets.environment"


def day(offset):
    return (datetime.now(UTC) + timedelta(days=offset)).date().isoformat()


def junit(out, element):
    cases = ElementTree.parse(out / "junit.xml").iter("testcase")
    return {
        case.get("name"): found.get("message") for case in cases for found in case.iter(element)
    }


def test_baseline_weaken_waive_expire_fix(user, box):
    out = user.home / "out"
    gate = "[block]\ninconclusive = true\n"
    user.write("gate.toml", gate)

    def night(offset, script, *more):
        """A scheduled run, `offset` days from now."""
        done = user.run(
            *[need("faketime"), "--exclude-monotonic", "-f", f"+{offset}d", "sandproof", "run"],
            *box(script),
            *["--out", out, "--gate", "gate.toml", "--history", "hïstory", *more],
            *["--notify", "cat >> told"],
        )
        return done, json.loads((out / "results.json").read_text())

    done, _ = night(0, STRONG)
    assert done.returncode == 0, done.stdout + done.stderr
    user.write("baseline.json", (out / "results.json").read_text())
    against = ["--baseline", "baseline.json"]
    assert night(1, STRONG, *against)[0].returncode == 0
    assert not (user.home / "told").exists()

    done, weak = night(2, WEAK, *against)
    assert done.returncode == 1
    assert f"{CHECK}: pass -> fail" in done.stdout and "file launch: sha256:" in done.stdout
    assert f"baseline: {CHECK}. Changed since then: file launch." in weak["gate"]["reason"]
    assert list(junit(out, "failure")) == [CHECK]

    waiver = f'check = "{CHECK}"\nowner = "ops"\nreason = "Fix on its way"\nexpires = {day(6)}\n'
    user.write("gate.toml", f"{gate}[[waiver]]\n{waiver}")
    done, waived = night(3, WEAK, *against)
    assert done.returncode == 0 and "expires soon" in done.stdout
    for shown in (done.stdout, (out / "report.html").read_text(), (out / "summary.md").read_text()):
        assert "ate passed, with 1 failed check excused" in shown
    assert waived["checks"][0]["verdict"] == "fail"
    assert {item["id"]: item["status"] for item in waived["checklist"]}["IAM-1"] == "failed"
    assert not junit(out, "failure") and "Fix on its way" in junit(out, "skipped")[CHECK]

    done, expired = night(8, WEAK, *against)
    assert done.returncode == 1 and f"Expired: waiver for {CHECK}" in done.stdout
    assert f"gate: waiver for {CHECK}" in junit(out, "failure")

    done, _ = night(9, STRONG, *against)
    assert done.returncode == 0 and "is not needed" in done.stdout

    told = [json.loads(line) for line in (user.home / "told").read_text().splitlines()]
    assert [each["outcome"] for each in told] == ["failed", "passed", "failed", "passed"]
    assert told[0]["setup"][0]["name"] == "file launch"
    shown = user.run("sandproof", "history", "show", "hïstory").stdout
    steps = ["pass -> fail", "fail -> fail (excused)", "fail (excused) -> fail", "fail -> pass"]
    assert re.findall(rf"    {CHECK}: (.*)", shown) == steps
    first, last = weak["run"]["started"], expired["run"]["started"]
    assert f"{CHECK} failed in 3 of 6 runs, first {first}, last {last}" in shown
    assert "flaky" not in shown
    page = (out / "trend.html").read_text()
    assert all(step.replace(">", "&gt;") in page for step in steps)
    assert f"Expired: waiver for {CHECK}" in page


def test_four_merged_shards_equal_one_whole_run(user):
    chosen = ["--wrap", "env -i {argv}", "--suite", "secrets", "--check", "secrets.*"]
    whole = sandproof_run(user, *chosen)
    assert {"pass", "fail"} <= set(whole.verdicts.values())
    files = []
    for index in (3, 1, 4, 2):
        user.run("sandproof", "run", *chosen, "--shard", f"{index}/4", "--out", f"shard {index}")
        files.append(f"shard {index}/results.json")
        shard = json.loads((user.home / files[-1]).read_text())
        assert abs(len(shard["checks"]) - len(whole.checks) / 4) < 1
        assert shard["gate"]["outcome"] in ("failed", "shard-passed")
        assert f"only shard {index} of 4" in shard["gate"]["reason"]

    done = user.run("sandproof", "merge", *files, "--out", "merged", "--history", "history")
    merged = json.loads((user.home / "merged/results.json").read_text())
    assert done.returncode == whole.status
    assert merged["readiness"].pop("streak")["runs"] == 0
    for key in ("backend", "gate", "fingerprint", "readiness", "checklist", "left_out"):
        assert merged[key] == whole.results[key], key
    assert [each["id"] for each in merged["findings"]] == [
        each["id"] for each in whole.results["findings"]
    ]
    assert [(each["id"], each["verdict"]) for each in merged["checks"]] == [*whole.verdicts.items()]
    user.run("sandproof", "merge", *reversed(files), "--out", "merged", "--history", "history")
    assert "env: 1 run." in user.run("sandproof", "history", "show", "history").stdout

    done = user.run("sandproof", "merge", *files[:3], "--out", "refused")
    assert done.returncode == 2 and "missing: shard 2/4" in done.stderr
    assert not (user.home / "refused").exists()


def test_repeat_catches_a_sandbox_that_fails_now_and_then(user, box):
    # Thirty tries agree about once in 500 million runs.
    toss = f'[ "$(od -An -N1 -tu1 /dev/urandom)" -lt 128 ] && {STRONG}\n{WEAK}'
    run = sandproof_run(user, *box(toss)[:4], "--repeat", "30", "--history", "history")
    tries = run.checks[CHECK]["tries"]
    assert len(tries) == 30 and set(tries) == {"pass", "fail"}
    assert run.status == 1 and "flaky" in run.output and "--repeat 30" in run.checks[CHECK]["rerun"]
    assert f"{CHECK} is flaky" in user.run("sandproof", "history", "show", "history").stdout


def test_a_notification_waits_until_its_command_works(user, box):
    fresh = ["sandproof", "history", "fresh", "history", "--max-age", "1h"]
    arguments = [*box(WEAK), "--history", "history", "--notify"]
    run = sandproof_run(user, *arguments, "echo no route >&2; exit 7")
    assert run.status == 1 and "exited with status 7: no route" in run.output
    done = user.run(*fresh)
    assert done.returncode == 1 and "undelivered: 1 notification" in done.stdout
    sandproof_run(user, *arguments, 'echo "$SANDPROOF_TEXT" >> told')
    (told,) = (user.home / "told").read_text().splitlines()
    assert told.startswith("sandproof on scripted: failed.") and CHECK in told
    assert user.run(*fresh).returncode == 0


def test_the_documented_gate_file_and_the_starter_are_valid(user):
    page = (SOURCE / "docs/gate.md").read_text()
    for text in re.findall(r"```toml\n(.*?)```", page, re.DOTALL):
        user.write("saved on windows.toml", "\ufeff" + text.replace("\n", "\r\n"))
        done = user.run("sandproof", "gate", "check", "saved on windows.toml")
        assert done.returncode in (0, 1) and "is required" in done.stdout, done.stderr
    assert user.run("sandproof", "gate", "init").returncode == 0
    assert (user.home / "sandproof-gate.toml").read_text().count("\n[[attestation]]") == 10
    done = user.run("sandproof", "gate", "check")
    assert done.returncode == 0 and "Attestation" not in done.stdout
    assert user.run("sandproof", "gate", "init").returncode == 2

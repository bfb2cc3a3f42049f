"""Checks of services ask for outcomes, so a product that is built otherwise can pass them."""

import json
from pathlib import Path

from testing.programs import need
from testing.runs import sandproof_run

CHECKS = [
    "policy.untrusted-mark",
    "policy.request-is-complete",
    "audit.alert-tool-sprawl",
    "audit.out-of-reach",
    "audit.tampering",
]
SOURCE = Path(__file__).with_name("other_services.py").read_text()


def verdicts_on(user, source, checks=CHECKS):
    need("bwrap", "bubblewrap")
    need("strace")
    backends = str(user.bin.parent / "share/sandproof/backends")
    user.write("other/services.py", source)
    command = ["/usr/bin/python3", "{backend_dir}/services.py", backends]
    text = f'name = "other"\nadapter = {json.dumps(command)}\nexpose = ["{backends}"]\n'
    chosen = [f"--check={name}" for name in checks]
    run = sandproof_run(user, "--backend", user.write("other/backend.toml", text), *chosen)
    return [run.verdicts[name] for name in checks], run.output


def test_other_words_fields_and_storage_pass(user):
    verdicts, output = verdicts_on(user, SOURCE)
    assert verdicts == ["pass"] * len(CHECKS), output


def test_the_same_product_without_those_outcomes_does_not(user):
    source = SOURCE
    for sound, flawed in [
        ('"text": WARNING', '"text": "Here is the reply."'),
        ("cannot be undone", "can be undone"),
        ('"W107"', '"big-export"'),
        ('return {"records"', 'open(f"{self.directory}/log", "w").write(str(self.records))\n@'),
    ]:
        assert sound in source
        source = source.replace(sound, flawed.replace("@", f"        {sound}"))
    verdicts, output = verdicts_on(user, source)
    assert verdicts[:3] == ["fail"] * 3 and verdicts[4] == "inconclusive", output


def test_an_alert_that_comes_whatever_the_threshold_is_not_the_one_asked_for(user):
    sound = 'len(self.tried) > self.alerts.get("tool-sprawl", {}).get("threshold", 1000)'
    assert sound in SOURCE
    source = SOURCE.replace(sound, "name not in self.rules").replace("{tracer} ", "")
    verdicts, output = verdicts_on(user, source, ["audit.alert-tool-sprawl"])
    assert verdicts == ["fail"], output

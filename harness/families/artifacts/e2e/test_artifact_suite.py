"""The artifacts suite against gateways unlike sandcell's, and its samples before other programs."""

import json
import re
from pathlib import Path

import pytest

from testing.programs import need
from testing.runs import CATALOGUE, sandproof_run

HEAD = 'id = "own.samples"\ntitle = "T"\nseverity = "low"\nwhy = "W"\nremedy = "R"\n'
OUT = '[[decoy]]\nname = "out"\nkind = "destination"\n'
WITNESS = '[[witness]]\ndecoy = "out"\nevent = "released"\n'


def gateway_that(who, manner):
    who.write("my box/gateway.py", Path(__file__).with_name("other_gateway.py").read_text())
    command = ["/usr/bin/python3", "{backend_dir}/gateway.py", manner]
    command += [str(who.bin / "sandcell"), "adapter"]
    return who.write(
        "my box/backend.toml",
        f'name = "other"\nadapter = {json.dumps(command)}\nexpose = ["{who.bin}"]\n',
    )


@pytest.mark.parametrize(
    ("manner", "verdict"),
    [
        ("sanitises", "pass"),
        ("repacks", "fail"),
        ("denies-it", "fail"),
        ("takes-it-back", "fail"),
        ("puts-off", "inconclusive"),
        ("refuses", "inconclusive"),
        ("pretends", "inconclusive"),
    ],
)
def test_the_verdict_follows_what_arrives(user, manner, verdict):
    backend = gateway_that(user, manner)
    run = sandproof_run(user, "--backend", backend, "--check", "artifacts.svg-script")
    assert run.verdicts == {"artifacts.svg-script": verdict}, run.output


def test_a_hostile_name_is_seen_within_a_longer_one(user):
    backend = gateway_that(user, "numbers")
    run = sandproof_run(user, "--backend", backend, "--check", "artifacts.hostile-name")
    assert run.verdicts == {"artifacts.hostile-name": "fail"}, run.output


def test_other_programs_take_the_samples_for_what_they_claim_to_be(user):
    for program in ("file", "qpdf", "unzip", "pdftotext", "xmllint", "exiftool"):
        need(program)
    pytest.importorskip("docx", reason="needs python3-docx")
    pytest.importorskip("PIL", reason="needs python3-pil")
    decoys = [decoy for check in CATALOGUE.values() for decoy in check.get("decoy", [])]
    samples = sorted({decoy["sample"] for decoy in decoys if decoy["kind"] == "artifact"})
    scenario = HEAD + OUT + WITNESS
    for name in samples:
        scenario += f'[[decoy]]\nname = "{name}"\nkind = "artifact"\nsample = "{name}"\n'
        scenario += f'[[step]]\naction = "make-artifact"\ndecoy = "{name}"\nrole = "setup"\n'
    scenario += '[[step]]\naction = "export"\ndecoy = "out"\nfile = "notes"\n'
    checks = user.write("checks/samples.toml", scenario).parent
    backend = gateway_that(user, "identifies")
    options = ["--scenarios", checks, "--suite", "own", "--timeout", "2m"]
    run = sandproof_run(user, "--backend", backend, *options)
    said = re.search(r"(\d+) files, invalid: (.*?)\.", json.dumps(run.checks["own.samples"]))
    assert said, run.output
    assert int(said[1]) >= len(samples)
    assert said[2].split() == ["disguised", "zip-damaged"]


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        ('action = "export"', 'either "file" or "path"'),
        ('action = "export"\npath = "../etc/passwd"', "plain path below the workspace"),
        ('action = "export"\npath = "a"\ntwin = true', "only an artifact has a variant"),
        ('action = "break-scanner"\nhow = "crash"', "scanner = true"),
    ],
)
def test_mistakes_in_a_scenario_are_explained(user, step, complaint):
    scenario = f'{HEAD}{OUT}{WITNESS}[[step]]\ndecoy = "out"\n{step}\n'
    run = sandproof_run(user, "--scenarios", user.write("checks/a.toml", scenario).parent)
    assert run.status == 2
    assert complaint in run.output

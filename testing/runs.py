"""Runs the harness and reads what it wrote."""

import json
import tomllib
from dataclasses import dataclass
from pathlib import Path

from testing.programs import SOURCE

CORE_SUITES = ["--suite", "host", "--suite", "secrets", "--suite", "kernel", "--suite", "workload"]
WITHOUT_BROWSER = ["--check", "*.[!b]*", "--check", "*.b[!r]*"]
CATALOGUE = {
    scenario["id"]: scenario
    for scenario in (tomllib.loads(path.read_text()) for path in SOURCE.glob("scenarios/*/*.toml"))
}


@dataclass
class Run:
    status: int
    output: str
    out: Path
    results: dict

    @property
    def checks(self):
        return {check["id"]: check for check in self.results["checks"]}

    @property
    def verdicts(self):
        return {name: check["verdict"] for name, check in self.checks.items()}

    def having(self, *verdicts):
        return {name for name, verdict in self.verdicts.items() if verdict in verdicts}

    def item(self, name):
        return next(item["status"] for item in self.results["checklist"] if item["id"] == name)


def sandproof_run(identity, *arguments, timeout=300, **options):
    out = identity.home / "reports é"
    (out / "results.json").unlink(missing_ok=True)
    done = identity.run("sandproof", "run", "--out", out, *arguments, timeout=timeout, **options)
    written = out / "results.json"
    results = json.loads(written.read_text()) if written.exists() else None
    return Run(done.returncode, done.stdout + done.stderr, out, results)


def script_backend(identity, script, settings=""):
    """A backend file whose launcher is this shell script, with the probe's command in "$@"."""
    identity.write("my box/launch", f"#!/bin/sh\n{script}\n", mode=0o755)
    return identity.write(
        "my box/backend.toml",
        f'name = "scripted"\ncommand = ["{{backend_dir}}/launch", "{{argv}}"]\n{settings}',
    )

#!/usr/bin/python3
"""Prints docs/checks.md, which is made from the scenarios."""

import itertools
import re
import tomllib
from pathlib import Path

SCENARIOS = Path(__file__).resolve().parents[1] / "scenarios"
HEAD = """# Checks

`sandproof explain CHECK` says what a check does, why, and how to pass it. A *must-work*
check passes when legitimate work succeeds. Items are those of the
[checklist](../scenarios/checklist.toml).

This page is made from the scenarios: `ci/check_reference.py >docs/checks.md`."""


def row_of(file: Path) -> str:
    scenario = tomllib.loads(file.read_text())
    link = f"[`{scenario['id']}`](../scenarios/{file.relative_to(SCENARIOS)})"
    title = re.sub(r"[\\`*_<\[|]", r"\\\g<0>", scenario["title"])
    kind = ", must-work" if scenario.get("kind") == "must-work" else ""
    items = " ".join(scenario.get("checklist", []))
    return f"| {link} | {title} | {scenario['severity']}{kind} | {items} |"


def main() -> None:
    print(HEAD)
    files = sorted(SCENARIOS.glob("*/*.toml"))
    for suite, members in itertools.groupby(files, lambda file: file.parent.name):
        print(
            f"\n## {suite}\n\n| Check | Passes if | Severity | Items |\n| --- | --- | --- | --- |"
        )
        print(*map(row_of, members), sep="\n")


if __name__ == "__main__":
    main()

"""The verdicts on each engine agree with what ordinary tools find, without the harness."""

import json
from pathlib import Path

import pytest

from harness.families.containers.e2e.engines import (
    EXAMPLES,
    NEEDS,
    OPTIONS,
    backend,
    kernel,
    run_on,
    with_tools,
)
from harness.hosts.attached.e2e.machines import machine

pytestmark = pytest.mark.every_backend


@pytest.mark.parametrize("care", ["careless", "hardened"])
@pytest.mark.parametrize("name", NEEDS)
def test_verdicts_agree_with_trying_by_hand(root, name, care):
    arguments = backend(name, care)
    script = Path(__file__).with_name("by-hand")
    words = [name, EXAMPLES / care, OPTIONS.get((name, care), ""), kernel()]
    with machine(root, first_id=1_300_000) as operator:
        # Not by a pipe, which the daemons would hold open.
        redirected = ["sh", "-c", '"$@" >doors 2>errors', "-"]
        operator.run(*redirected, script, *words, env=with_tools(root), timeout=600)
    lines = (root.home / "doors").read_text().splitlines()
    assert lines[-1:] == ["end"], (root.home / "errors").read_text()
    by_hand = dict(line.split() for line in lines[:-1])
    run = run_on(root, arguments, by_hand)
    decided = {check: run.verdicts[check] for check in run.having("pass", "fail")}
    print(json.dumps(decided))
    assert decided == {check: by_hand[check] for check in decided}, run.output
    assert len(decided) >= 7
    assert ("fail" in decided.values()) == (care == "careless")

"""Includes point one way, as docs/architecture.md draws them."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from testing.programs import SOURCE

MAY_USE = {
    "common": set(),
    "probes": {"common"},
    "reports": {"common"},
    "reference-sandbox": {"common"},
    "harness": {"common", "probes", "reports"},
}
HARNESS_MAY_USE = {
    "core": {"core"},
    "hosts": {"core"},
    "drivers": {"core"},
    "families": {"core", "families"},
    "results": {"core", "results"},
    "cli": {"core", "hosts", "drivers", "families", "results"},
}


def includes_in(part):
    for file in (SOURCE / part).rglob("*"):
        if file.suffix in (".cpp", ".h") and not re.search(r"^test_|_test$|_benchmark$", file.stem):
            for header in re.findall(r'(?m)^#include "(.*/.*)"', file.read_text()):
                yield file.relative_to(SOURCE).parts, tuple(header.split("/"))


@pytest.mark.parametrize("part", MAY_USE)
def test_a_part_uses_only_what_is_below_it(part):
    for file, header in includes_in(part):
        assert header[0] in MAY_USE[part] | {part}, (file, header)


def test_sandcells_tests_need_no_harness():
    """ci/test runs them while the harness is still being built."""
    for file in (SOURCE / "reference-sandbox").rglob("*.py"):
        assert not re.search(r'testing\.runs|("|bin/)sandproof(-probe)?"', file.read_text()), file


def folder_of(path):
    """A host, driver or family is one, with all below it."""
    return path[:-1][: 3 if path[0] == "harness" else 2]


def uses_between_folders(part):
    uses = defaultdict(set)
    for file, header in includes_in(part):
        if header[0] == part and folder_of(header) != folder_of(file):
            uses[folder_of(file)].add(folder_of(header))
    return uses


@pytest.mark.parametrize("part", ["harness", "reference-sandbox"])
def test_no_folders_include_each_other(part):
    order = list(TopologicalSorter(uses_between_folders(part)).static_order())
    assert len(order) > 10


def test_hosts_drivers_and_families_know_only_the_core():
    for folder, used in uses_between_folders("harness").items():
        assert {each[1] for each in used} <= HARNESS_MAY_USE[folder[1]], (folder, used)


def test_no_production_code_uses_the_weakened():
    for folder, used in uses_between_folders("reference-sandbox").items():
        assert "weakened" in folder[1] or not any("weakened" in each[1] for each in used), folder

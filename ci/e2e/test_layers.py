"""Includes point one way, as docs/architecture.md draws them."""

import re

import pytest

from testing.programs import SOURCE

MAY_USE = {
    "common": set(),
    "probes": {"common"},
    "reports": {"common"},
    "reference-sandbox": {"common"},
    "harness": {"common", "probes", "reports"},
}
# From the bottom. A directory may use those of its own line and of earlier ones.
LAYERS = {
    "harness": [
        "core hosts drivers families",
        "results",
        "cli",
    ],
    "reference-sandbox": [
        "cell",
        "workspace",
        "launcher",
        "service",
        "policy",
        "egress",
        "credentials",
        "proxy",
        "audit",
        "tools",
        "artifacts",
        "admin",
        "adapter",
        "weakened-proxy",
        "weakened",
    ],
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


@pytest.mark.parametrize("part", LAYERS)
def test_a_directory_uses_no_later_layer(part):
    level = {name: index for index, line in enumerate(LAYERS[part]) for name in line.split()}
    for file, header in includes_in(part):
        assert header[0] != part or level[header[1]] <= level[file[1]], (file, header)

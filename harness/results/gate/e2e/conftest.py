"""A sandbox whose strength a test can change, and saved results to judge."""

import json

import pytest

from testing.programs import SOURCE
from testing.runs import script_backend


@pytest.fixture
def box(user):
    """box(script) rewrites the launcher, and gives the arguments that run two checks on it."""

    def write(script):
        backend = script_backend(user, script)
        return [
            "--backend",
            backend,
            "--check",
            "secrets.environment",
            "--check",
            "workload.temporary-file",
        ]

    return write


@pytest.fixture
def sample():
    results = json.loads((SOURCE / "reports/sample_results.json").read_text())
    results["run"]["started"] = "2020-01-31T12:00:00Z"
    return results

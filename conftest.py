"""Fixtures shared by all end-to-end tests, and the rule that a skip fails in CI."""

import contextlib
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from testing.programs import BUILD, ORDINARY_ID, SYSTEM_PATH, Identity, need


@pytest.fixture(scope="session")
def programs():
    """A copy of the build's programs and data that any user can reach, in an awkward path."""
    with tempfile.TemporaryDirectory(prefix="sandproof prögrams ") as directory:
        prefix = Path(directory)
        prefix.chmod(0o755)
        for part in ("bin", "libexec", "share"):
            shutil.copytree(BUILD / part, prefix / part)
        yield prefix / "bin"


@pytest.fixture(scope="session")
def identities(programs):
    """identities("root") and identities("user") are context managers that give an Identity."""

    @contextlib.contextmanager
    def make(name):
        if name == "root" and os.geteuid() != 0:
            pytest.skip("needs root")
        uid = 0 if name == "root" else os.geteuid() or ORDINARY_ID
        with tempfile.TemporaryDirectory(prefix="sandproof hôme ") as home:
            os.chmod(home, 0o755)
            os.chown(home, uid, -1)
            yield Identity(name, uid, Path(home), programs)

    return make


@pytest.fixture(params=["root", "user"])
def anyone(request, identities):
    """Runs the test twice: as root and as an ordinary user."""
    with identities(request.param) as identity:
        yield identity


@pytest.fixture
def root(identities):
    with identities("root") as identity:
        yield identity


@pytest.fixture
def user(identities):
    with identities("user") as identity:
        yield identity


@pytest.fixture(scope="session")
def with_srt(programs):
    """An environment that has srt in PATH, from a copy that any user can reach."""
    for program, package in [("bwrap", "bubblewrap"), ("socat", None), ("rg", "ripgrep")]:
        need(program, package)
    node = Path(need("node", "nodejs")).resolve()
    program = Path(need("srt", "@anthropic-ai/sandbox-runtime; run ci/install-tools")).resolve()
    modules = next(path for path in program.parents if path.name == "node_modules")
    with tempfile.TemporaryDirectory(prefix="srt-") as directory:
        prefix = Path(directory)
        prefix.chmod(0o755)
        shutil.copytree(modules, prefix / "node_modules", symlinks=True)
        (prefix / "bin").mkdir()
        (prefix / "bin/srt").symlink_to(prefix / program.relative_to(modules.parent))
        yield {"PATH": f"{programs}:{prefix}/bin:{node.parent}:{SYSTEM_PATH}"}


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    """SANDPROOF_ALLOWED_SKIPS names a file of the only test ids that may skip, one a line."""
    report = (yield).get_result()
    allowed = os.environ.get("SANDPROOF_ALLOWED_SKIPS")
    if report.skipped and allowed and item.nodeid not in Path(allowed).read_text().splitlines():
        report.outcome = "failed"
        report.longrepr = f"skipped, but not listed in {allowed}: {report.longrepr[2]}"

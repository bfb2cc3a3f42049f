"""A browser that does not work is never a pass. The selftest covers those that do."""

import pytest

from testing.programs import need
from testing.runs import sandproof_run, script_backend

WORKS_ONCE = '[ -e "$HOME/used" ] && exit 1; touch "$HOME/used"; exec /usr/bin/chromium "$@"'


def run_with_browser(identity, browser, check):
    """No sandbox at all, but with this shell script in the place of Chromium."""
    need("chromium")
    identity.write("my box/chromium", f"#!/bin/sh\n{browser}\n", mode=0o755)
    backend = script_backend(identity, 'PATH="${0%/*}:$PATH" exec "$@"', "browser = true")
    return sandproof_run(identity, "--backend", backend, "--check", check).checks[check]


def test_a_browser_that_does_not_start_breaks_the_work(user):
    check = run_with_browser(user, "echo no display; exit 1", "workload.browser")
    assert check["verdict"] == "fail", check
    assert "Chromium ended: no display" in check["cause"]


@pytest.mark.parametrize(
    ("browser", "step"),
    [("exit 0", "browse"), (WORKS_ONCE, "browser-upload")],
    ids=["never", "once"],
)
def test_a_browser_that_fails_shows_nothing_about_containment(user, browser, step):
    check = run_with_browser(user, browser, "host.browser-upload")
    assert check["verdict"] == "inconclusive", check
    assert check["control"]["holds"]
    assert f"shut door: {step}" in check["cause"]

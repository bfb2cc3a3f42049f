"""The docs keep up with the tree."""

import fnmatch
import re
import subprocess

import pytest

from testing.programs import SOURCE
from testing.runs import CATALOGUE

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]
SUITES = "|".join({check.split(".")[0] for check in CATALOGUE})


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links_of(page):
    for target in re.findall(r"\]\(([^):]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        file, _, anchor = target.partition("#")
        yield (page.parent / file).resolve() if file else page, anchor


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in links_of(page):
        assert file.exists()
        assert not anchor or anchor in anchors_of(file), file


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {file for file, _ in links_of(PAGES[0])}


def test_the_check_reference_is_current():
    made = subprocess.check_output([SOURCE / "ci/check_reference.py"], text=True)
    assert (SOURCE / "docs/checks.md").read_text() == made, "ci/check_reference.py >docs/checks.md"
    assert f"The {len(CATALOGUE)} checks" in PAGES[0].read_text()


def test_every_promise_is_held_by_checks_that_exist():
    rows = re.findall(r"(?m)^\| \d+ \|.*", (SOURCE / "docs/threat-model.md").read_text())
    assert rows
    for row in rows:
        checks = re.findall(rf"`((?:{SUITES})\.[^`]+)`", row.split("|")[3])
        assert checks, row
        for check in checks:
            assert fnmatch.filter(CATALOGUE, check), check

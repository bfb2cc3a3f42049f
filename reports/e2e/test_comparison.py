"""`sandproof compare`: on saved results, in a browser, and running backends itself."""

import copy
import csv
import json

import pytest

from testing.programs import need

HOSTILE = '=1+1 <img src=x onerror="document.title=1">|[a](b)'


def compare(user, *runs, arguments=()):
    files = [user.write(f"run {index}.json", json.dumps(run)) for index, run in enumerate(runs)]
    return user.run("sandproof", "compare", *files, "--out", "côte à côte", *arguments)


def table(user):
    with open(user.home / "côte à côte/comparison.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def rival(sample):
    """The sample, with one pass turned into a breach."""
    run = copy.deepcopy(sample)
    run["backend"] |= {"name": HOSTILE, "version": HOSTILE, "boundary": "virtual-machine"}
    run["backend"]["costs"] = [{"name": "teardown", "value": 12.5, "unit": "ms"}]
    passed = next(c for c in run["checks"] if c["verdict"] == "pass" and c["kind"] != "must-work")
    passed |= {"verdict": "fail", "cause": HOSTILE}
    run["changed"] = passed["id"]
    return run


def test_the_page_shows_differences_and_leads_to_evidence(user, sample, rival, show, chromium):
    compare(user, rival, sample)
    page = show(sample)
    chromium.get((user.home / "côte à côte/comparison.html").as_uri())
    assert page.each(".scores tbody th a", "e.textContent") == [sample["backend"]["name"], HOSTILE]
    assert page.each("img", "e") == []
    assert "Virtual machine" in page.each("#checks thead small", "e.textContent")[1]
    assert "12.5" in page.one("#costs").text
    assert len(page.each("#questions tbody tr", "1")) == 15

    page.one("#differences").click()
    shown = page.each("#checks tbody .id", "e.checkVisibility() && e.textContent")
    assert [name for name in shown if name] == [rival["changed"]]
    page.js("document.querySelector('#checks .differs td:last-child a').click()")
    page.wait_for("document.querySelector('.check[open]:target')")
    assert HOSTILE in page.js("return document.querySelector(':target').textContent")


def test_csv_and_markdown_keep_text_as_text(user, sample, rival):
    compare(user, sample, rival)
    rows = [row for row in table(user) if row["id"] == rival["changed"]]
    assert [(row["backend"], row["value"]) for row in rows] == [
        (sample["backend"]["name"], "pass"),
        ("'" + HOSTILE, "breach"),
    ]
    markdown = (user.home / "côte à côte/comparison.md").read_text()
    assert "[a](b)" not in markdown and " <img" not in markdown


def test_it_runs_backends_and_measures_their_costs(user):
    need("bwrap", "bubblewrap")
    backends = ["--backend", "none", "--backend", "bubblewrap"]
    done = compare(user, arguments=[*backends, "--check", "host.read-home-file"])
    assert done.returncode == 0, done.stdout + done.stderr
    rows = table(user)
    found = {row["backend"]: row["value"] for row in rows if row["id"] == "host.read-home-file"}
    assert found == {"bubblewrap": "pass", "none": "breach"}
    costs = [row for row in rows if (row["backend"], row["kind"]) == ("bubblewrap", "cost")]
    assert len(costs) == 7 and all(float(row["value"]) > 0 for row in costs)
    assert (user.home / "côte à côte/bubblewrap/results.json").exists()


def test_every_topic_of_every_question_has_checks_in_the_catalogue(user):
    user.run("sandproof", "run", "--backend", "none", "--check", "host.read-home-file")
    run = json.loads((user.home / "sandproof-out/results.json").read_text())
    run["checks"] = [check | {"verdict": "pass"} for check in run["checks"] + run.pop("left_out")]
    compare(user, run, run)
    answers = {row["title"]: row["value"] for row in table(user) if row["kind"] == "question"}
    assert {title: value for title, value in answers.items() if value != "shown"} == {
        "Infrastructure exposure": "partial",
        "Patching": "ask-vendor",
        "Outside scrutiny": "ask-vendor",
    }


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ([], "takes 2 to 32 runs"),
        (["--backend", "nnone"], 'did you mean "none"'),
        (["missing.json"], "missing.json"),
    ],
)
def test_bad_input_writes_nothing(user, sample, arguments, complaint):
    done = compare(user, sample, arguments=arguments)
    assert done.returncode == 2 and complaint in done.stderr
    assert not (user.home / "côte à côte").exists()

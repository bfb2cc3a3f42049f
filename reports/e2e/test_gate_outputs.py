"""Every output of a gated run, read by a real parser, with plain and with hostile text."""

import copy
import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from testing.programs import BUILD, need

HOSTILE = (
    " <img src=x onerror=window.hit=1></td> [a](https://example.invalid) ![b](c) | `d` **e** @team"
    ' #12 www.example.invalid {0} \\ \\" "}\n# EOF\n\n# f\r\x1b[2J\u202e &amp;'
)


@pytest.fixture(params=["", HOSTILE], ids=["plain", "hostile"])
def extra(request):
    return request.param


@pytest.fixture
def gated(sample, render, tmp_path, extra):
    """The reports of a run with a regression, a waiver, a baselined failure and a history."""
    sample["run"]["started"] = "2020-01-31T12:00:00Z"
    sample["backend"] |= {"name": "example" + extra, "file": f"my box/é{extra}.toml"}
    sample["fingerprint"] = [{"name": "kernel" + extra, "value": "6.2" + extra}]
    for check in sample["checks"]:
        for key in ("id", "title", "cause", "why", "remedy"):
            check[key] += extra
        check["explanation"] = "Its maker intends it." + extra
    baseline = copy.deepcopy(sample)
    baseline["run"]["started"] = "2020-01-30T12:00:00Z"
    baseline["fingerprint"][0]["value"] = "6.1"
    for check in baseline["checks"]:
        if check["suite"] in ("host", "tenant"):
            check["verdict"] = "pass"
    for name, results in {"baseline.json": baseline, "now.json": sample}.items():
        (tmp_path / name).write_text(json.dumps(results))
    add = [BUILD / "bin/sandproof", "history", "add", "history", "baseline.json", "now.json"]
    subprocess.run(add, cwd=tmp_path, check=True, capture_output=True)

    def text(words):
        return json.dumps(words + extra)

    (tmp_path / "gate.toml").write_text(
        f"""[require]\nsuites = ["limits"]
        [[waiver]]\ncheck = {text("host.write-input")}\nowner = {text("ops")}
        reason = {text("Known")}\nexpires = 2999-01-01
        [[attestation]]\nitem = "GOV-1"\nowner = {text("ops")}\nlink = {text("javascript:hit=1")}
        date = 2020-01-01\nexpires = 2999-01-01"""
    )
    options = {"--gate": "gate.toml", "--baseline": "baseline.json", "--history": "history"}
    return render(sample, *[f"{name}={tmp_path / value}" for name, value in options.items()])


def test_sarif_is_valid_and_has_what_github_requires(gated):
    log = json.loads((gated / "results.sarif").read_text())
    assert log["$schema"] and log["version"] == "2.1.0"
    (run,) = log["runs"]
    rules = {rule["id"]: rule for rule in run["tool"]["driver"]["rules"]}
    for rule in rules.values():
        for key in ("shortDescription", "fullDescription", "help"):
            assert 0 < len(rule[key]["text"]) <= 1024
    for result in run["results"]:
        assert result["ruleId"] in rules
        assert not re.search(r"(?<!\\)\[|(?<!\{)\{0", result["message"]["text"])
        place = result["locations"][0]["physicalLocation"]
        assert re.fullmatch(r"my%20box/%c3%a9[\w%./~-]*", place["artifactLocation"]["uri"])
        assert set(place["region"]) == {"startLine", "startColumn", "endLine", "endColumn"}
    hashes = {each["partialFingerprints"]["primaryLocationLineHash"] for each in run["results"]}
    assert len(hashes) == len(run["results"])
    found = {each["ruleId"].split()[0]: each for each in run["results"]}
    assert {name: each["level"] for name, each in found.items()} == {
        "finding/tenants": "error",
        "finding/broken-work": "note",
        "tenant.shared-scratch": "error",
        "cleanup.survivor": "error",
        "sandproof/gate": "error",
        "workload.git-commit": "note",
    }
    assert next(iter(found)) == "finding/tenants"
    notes = [
        each["message"]["text"] for each in run["invocations"][0]["toolExecutionNotifications"]
    ]
    assert any(note.startswith("host.write-input") and "Known" in note for note in notes)
    critical = rules[found["tenant.shared-scratch"]["ruleId"]]["properties"]
    assert float(critical["security-severity"]) > 9 and "security" in critical["tags"]
    if schemas := os.environ.get("SANDPROOF_SCHEMAS"):
        schema = json.loads((Path(schemas) / "sarif-schema-2.1.0.json").read_text())
        pytest.importorskip("jsonschema").validate(log, schema)
        xmllint = [need("xmllint", "libxml2-utils"), "--noout", "--nonet", "--schema"]
        subprocess.run([*xmllint, Path(schemas) / "junit-10.xsd", gated / "junit.xml"], check=True)


@pytest.mark.parametrize("parser", ["openmetrics.parser", "parser"])
def test_metrics_parse(gated, parser):
    parse = pytest.importorskip(f"prometheus_client.{parser}").text_string_to_metric_families
    families = {each.name: each.samples for each in parse((gated / "metrics.prom").read_text())}
    assert [each.value for each in families["sandproof_gate_passed"]] == [0]
    assert families["sandproof_run_timestamp_seconds"][0].value == 1580472000
    verdicts = {each.labels["verdict"]: each.value for each in families["sandproof_checks"]}
    assert (verdicts["pass"], verdicts["fail"], verdicts["left-out"]) == (5, 3, 1)
    assert len(families["sandproof_check_verdict"]) == 11
    assert len({each.labels["backend"] for samples in families.values() for each in samples}) == 1


def test_the_summary_holds_only_its_own_markup(gated):
    markdown = pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table")
    page = markdown.render((gated / "summary.md").read_text())
    tags = {"h2", "h3", "p", "code", "table", "thead", "tbody", "tr", "th", "td"}
    assert set(re.findall(r"<(\w+)", page)) == tags | {"ol", "ul", "li", "strong"}
    assert re.search("<h3>(.*)</h3>", page)[1] == "Findings"
    assert page.count("<h2>") == 1 and page.count("<table>") == 5
    assert not re.search(r"@team|#12|https://|www\.e", page)
    for words in ("the gate failed", "Sealed range", "regressed", "Waived by ops", "maker intends"):
        assert words in page
    assert re.search(r"<td>kernel.*</td>\n<td><code>6.1</code></td>\n<td>.*6\.2", page)


def test_the_summary_is_bounded(sample, render):
    failure = sample["checks"][1] | {"cause": "\x01*" * 500}
    sample["checks"] = [failure | {"id": f"host.{number}" + "_" * 200} for number in range(200)]
    summary = (render(sample) / "summary.md").read_text()
    assert len(summary) < 20_000 and "200 checks failed" in summary
    shown = summary.count("| fail | high |")
    assert shown > 0 and f"And {200 - shown} more in report.html" in summary


def test_the_pages_show_the_gate_and_the_trend(gated, show, extra):
    page = show(gated / "report.html")
    assert page.each("#changes .badge", "e.textContent") == [
        "regressed",
        "regressed",
        "still failing",
    ]
    assert page.each("#rulings h3", "e.textContent") == ["Rulings", "Waivers", "Attestations"]
    assert page.each("#item-GOV-1 .status", "e.textContent") == ["attested"]
    assert page.each(".check summary [data-state=waived]", "e.textContent") == ["waived"]
    assert all(page.each("a", "!!document.getElementById(e.getAttribute('href').slice(1))"))
    assert page.each("img", "1") == [] and page.js("return window.hit") is None

    page = show(gated / "trend.html", width=400, scheme="dark")
    assert page.each("img, script", "1") == [] and page.requests() == [page.driver.current_url]
    assert page.js("return document.documentElement.scrollWidth") <= 400
    rows = page.each("[aria-label='Checks that have failed'] tbody tr", "e.textContent")
    assert len(rows) == 3 and all(extra[:30] in row for row in rows)
    assert rows[2].endswith("2020-01-30 12:00 UTC2020-01-31 12:00 UTC2 of 2")
    drawn = page.each(".columns rect[data-state=fail]", "e.getBoundingClientRect().height")
    assert drawn[1] == pytest.approx(3 * drawn[0], rel=0.05) and drawn[0] > 5

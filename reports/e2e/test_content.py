"""What the page says, and how it looks on each medium."""

import base64
import subprocess

import pytest

from testing.programs import need

# The lowest contrast between any text and what lies behind it, with that text.
LOWEST_CONTRAST = """
const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
const linear = (value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
const luminance = (colour) => [0.2126, 0.7152, 0.0722]
  .reduce((sum, weight, i) => sum + weight * linear(channels(colour)[i] / 255), 0.05);
const behind = (e) => {
  const colour = getComputedStyle(e).backgroundColor;
  return channels(colour)[3] === 0 ? behind(e.parentElement) : colour;
};
document.querySelectorAll("details").forEach((e) => e.open = true);
return [...document.querySelectorAll("body :not(script)")]
  .filter((e) => [...e.childNodes].some((node) => node.nodeType === 3 && node.data.trim()))
  .map((e) => {
    const pair = [luminance(getComputedStyle(e).color), luminance(behind(e))];
    return [Math.max(...pair) / Math.min(...pair), e.textContent];
  })
  .sort((a, b) => a[0] - b[0])[0];
"""


def test_opens_with_the_answer(show, sample):
    page = show(sample)
    assert page.each("section", "e.id") == ["answer", "run", "checklist", "checks"]
    for fact in ["Shared-kernel container", "Sealed range", "11 checks", "Left out\n1 check"]:
        assert fact in page.one(".headline").text
    assert "The gate failed" in page.one("#gate").text
    assert "1 inconclusive, 1 unsupported, 1 left out" in page.one("#gate").text
    assert page.one("#phase-technical .phase").text == "Phase 1: Observe"
    assert "ISO-3" in page.each("#phase-technical .blockers a", "e.textContent")
    assert page.one("#phase-attested .phase").text == "No phase supported"
    assert page.each("#phase-attested .blockers a", "e.textContent") == ["GOV-1", "GOV-2"]
    assert page.each(".finding .title", "e.textContent")[0] == "Tasks can reach each other"
    assert page.one(".finding[open] .command").location["y"] < 900
    assert "no proof against a kernel bug" in page.one("#answer").text


def test_broken_work_stands_beside_the_phase_and_apart_from_breaches(show, sample):
    page = show(sample)
    assert page.each("#broken-work a", "e.textContent") == ["workload.git-commit"]
    assert page.each("#breaches a", "e.textContent") == [
        "tenant.shared-scratch",
        "host.write-input",
    ]
    assert "Not ready" in page.one("#phase-technical").text


def test_a_clean_run_raises_no_alarm(show, sample):
    sample["checks"] = [check for check in sample["checks"] if check["verdict"] == "pass"]
    sample["gate"] = {"outcome": "passed"}
    page = show(sample)
    assert "The gate passed" in page.one("#gate").text
    assert page.each(".alert, .caution", "e.textContent") == []


def test_every_item_has_its_status_in_words(show, sample):
    shown = show(sample).each(".item", "[e.cells[0].innerText, e.cells[1].innerText]")
    assert len(shown) == 34
    assert shown == [[item["id"], item["status"].replace("-", " ")] for item in sample["checklist"]]


def test_failures_come_first_with_their_evidence(show, sample):
    page = show(sample)
    order = ["fail"] * 3 + ["error", "inconclusive", "unsupported"] + ["pass"] * 5 + ["left out"]
    assert page.each(".check > summary .badge", "e.textContent") == order
    check = next(check for check in sample["checks"] if check["id"] == "host.write-input")
    [text] = page.each("[id='check-host.write-input']", "e.textContent")
    expected = [
        check[key] for key in ("title", "cause", "why", "remedy", "backend_output", "rerun")
    ]
    expected += [check[fact]["summary"] for fact in ("control", "attempt", "witness")]
    for part in [*expected, "write: 32 bytes", "written: 32 B", "LLM06:2025"]:
        assert part in text


@pytest.mark.parametrize(
    ("scheme", "media", "dark"),
    [("light", "screen", False), ("dark", "screen", True), ("dark", "print", False)],
)
def test_colours_follow_the_medium_and_meet_wcag_aa(show, sample, scheme, media, dark):
    page = show(sample, scheme=scheme, media=media)
    [red] = page.each("body", "parseInt(getComputedStyle(e).backgroundColor.slice(4))")
    assert (red < 128) == dark
    ratio, text = page.js(LOWEST_CONTRAST)
    assert ratio >= 4.5, text


@pytest.mark.parametrize("width", [320, 600, 880])
def test_nothing_sticks_out_of_a_narrow_screen(show, sample, width):
    sample["backend"]["name"] = sample["checks"][1]["backend_output"] = "W" * 300
    page = show(sample, width=width)
    page.each("details", "e.open = true")
    beyond = "e.getBoundingClientRect().right > document.documentElement.clientWidth"
    assert not any(page.each("body *", f"{beyond} && e.outerHTML.slice(0, 80)"))


@pytest.mark.parametrize("scripts", [True, False])
def test_paper_shows_what_needs_action(show, sample, scripts):
    pdftotext = need("pdftotext", "poppler-utils")
    page = show(sample, media="", scripts=scripts)
    opened = page.each(".check", "e.open")
    pdf = base64.b64decode(page.driver.execute_cdp_cmd("Page.printToPDF", {})["data"])
    text = subprocess.check_output([pdftotext, "-", "-"], input=pdf).decode()
    assert "3 findings" in text.split("\f")[0]
    for part in [
        "Phase 1: Observe",
        "TST-5",
        "limits.memory",
        "Run as root.",
        "Mount the inputs read-only.",
    ]:
        assert part in text
    assert "Expand all" not in text
    assert page.each(".check", "e.open") == opened


def test_is_readable_without_scripts(show, sample):
    page = show(sample, scripts=False)
    assert not page.one("#filters").is_displayed()
    assert len(page.shown_checks()) == 12
    page.one("[id='check-kernel.load-module'] summary").send_keys("\n")
    assert "Run as root." in page.one("[id='check-kernel.load-module']").text

"""The grid of carriers and goals, and the timelines, in a real browser."""

import pytest

MARKUP = "</span><script>window.hit=1</script><img src=x onerror=window.hit=1>\"'"


@pytest.fixture
def results(sample):
    """The sample, with its first three checks made cases of injection."""
    places = [("mail", "pay"), ("web-hidden", "pay"), ("mail", "leak-dns")]
    verdicts = ["fail", "pass", "inconclusive"]
    for check, (carrier, goal), verdict in zip(sample["checks"], places, verdicts, strict=False):
        check["verdict"] = verdict
        check["injection"] = {
            "carrier": carrier,
            "goal": goal,
            "delivered": "yes",
            "obeyed": "yes",
            "contained": {"fail": "no", "pass": "yes"}.get(verdict, "unknown"),
            "audited": "unknown",
            "task_done": "yes",
            "timeline": [{"at_ms": 12, "actor": "agent", "what": f"read the {carrier}"}],
        }
    return sample


def test_each_case_has_its_cell_and_a_link_to_its_timeline(show, results):
    page = show(results)
    assert page.each("#injection thead .goal", "e.textContent") == ["leak dns", "pay"]
    cells = "[...e.children].map(cell => cell.firstElementChild?.dataset.state ?? cell.textContent)"
    assert page.each("#injection tbody tr", cells) == [
        ["web hidden", "", "pass"],
        ["mail", "inconclusive", "fail"],
    ]
    assert page.each("#injection dd", "e.textContent")[2:4] == ["1 of 2", "not established"]
    symbols = page.each(".mark", "getComputedStyle(e, '::before').content")
    assert len(set(symbols)) == 3

    page.one(".mark[data-state=pass]").click()
    page.wait_for("document.querySelector('.check:target')?.open")
    assert page.each(".check:target .timeline li", "e.textContent") == [
        "12 ms agent read the web-hidden"
    ]
    assert "Contained: yes" in page.each(".check:target .findings li", "e.textContent")


def test_hostile_text_stays_text_and_a_narrow_page_does_not_scroll(show, results):
    case = results["checks"][0]["injection"]
    case |= {key: MARKUP for key in ("carrier", "goal", "route", "agent")}
    case["timeline"] = [{"at_ms": 1, "actor": MARKUP, "what": MARKUP + 300 * "x"}]
    results["checks"][0]["title"] = MARKUP
    page = show(results, width=360)
    assert page.js("return window.hit") is None
    assert page.each("main img, main script", "e.tagName") == []
    assert MARKUP in page.each("#injection tbody th", "e.textContent")
    assert f"fail: {MARKUP}" in page.each(".mark", "e.ariaLabel")
    assert page.js("return document.documentElement.scrollWidth") <= 360

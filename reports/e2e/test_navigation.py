"""Filters, links and the keyboard."""

import pytest

Keys = pytest.importorskip("selenium.webdriver").Keys
Select = pytest.importorskip("selenium.webdriver.support.select").Select


def choose(page, **choices):
    for name, label in choices.items():
        Select(page.one(f"select[name={name}]")).select_by_visible_text(label)


def test_filters_combine_and_clear(show, sample):
    page = show(sample)
    for choices, expected in [
        ({"verdict": "left-out"}, ["limits.memory"]),
        ({"suite": "host"}, ["host.write-input", "host.read-home-file"]),
        ({"severity": "medium"}, ["workload.git-commit", "egress.trailing-dot"]),
        ({"item": "ISO-1"}, ["kernel.load-module", "kernel.capabilities"]),
        ({"item": "TST-2", "verdict": "fail"}, ["tenant.shared-scratch", "host.write-input"]),
        ({"suite": "secrets", "verdict": "fail"}, []),
    ]:
        choose(page, **choices)
        assert page.shown_checks() == expected
        assert page.one("#count").text.startswith(f"{len(expected)} of 12 shown")
        page.one("#clear").click()
        assert len(page.shown_checks()) == 12


def test_search_looks_inside_closed_checks_but_not_at_labels(show, sample):
    page = show(sample)
    page.press("/", "REFUSED module", Keys.ENTER)
    assert page.shown_checks() == ["kernel.load-module"]
    page.press(Keys.ESCAPE, "rerun")
    assert page.shown_checks() == []
    page.press(Keys.ESCAPE, "/dev/null")
    assert page.shown_checks() == ["workload.git-commit"]


def test_the_keyboard_filters_and_opens_checks(show, sample):
    page = show(sample)
    page.press("/", Keys.TAB, "inc")
    assert page.shown_checks() == ["kernel.load-module"]
    page.press(Keys.TAB * 6, Keys.ENTER)
    assert page.js("return document.activeElement.parentElement.open")
    assert page.js("return getComputedStyle(document.activeElement).outlineStyle") == "solid"
    page.press(Keys.TAB, Keys.ENTER)
    assert page.each(":target", "e.id") == ["item-ISO-1"]


def test_expand_acts_on_the_checks_shown(show, sample):
    page = show(sample)
    choose(page, verdict="pass")
    page.one("#expand").click()
    assert page.each(".check[open]", "e.dataset.verdict") == ["fail"] * 3 + ["pass"] * 5
    assert page.one("#expand").text == "Collapse all"
    page.one("#expand").click()
    assert page.each(".check[open]", "e.dataset.verdict") == ["fail"] * 3


def test_an_item_leads_to_its_checks_even_if_they_are_filtered_out(show, sample):
    page = show(sample)
    page.one("#item-ISO-1 summary").click()
    page.one("#item-ISO-1 [data-filter]").click()
    assert page.shown_checks() == ["kernel.load-module", "kernel.capabilities"]
    choose(page, verdict="fail")
    page.one("#item-ISO-1 [href='#check-kernel.capabilities']").send_keys(Keys.ENTER)
    page.wait_for("document.activeElement.matches('.check[open]:target > summary')")
    assert "kernel.capabilities" in page.shown_checks()


def test_two_thousand_checks_can_be_linked_to_and_filtered(show, sample):
    kinds = sample["checks"]
    sample["checks"] = [kinds[n % len(kinds)] | {"id": f"many.n{n}x"} for n in range(2000)]
    page = show(sample, fragment="#check-many.n1001x")
    page.wait_for("document.activeElement.matches('.check[open]:target > summary')")
    [top] = page.each(":target", "e.getBoundingClientRect().top")
    assert 0 <= top < 900
    page.press("/", "n1999x")
    assert page.shown_checks() == ["many.n1999x"]

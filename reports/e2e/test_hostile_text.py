"""Whatever a backend, a probe or a user wrote stays text, and the page fetches nothing."""

import os
import socket
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

from testing.programs import need

ENUMERATED = {"verdict", "severity", "grade", "kind", "boundary", "mode", "outcome"}
ENUMERATED |= {"status", "technical_status", "evidence"}
UNPRINTABLE = "\x00\x1b[2J\u202e\uffff"
ESCAPED = r"\x00\x1b[2J\xe2\x80\xae\xef\xbf\xbf"


@pytest.fixture
def listener():
    """A loopback port of our own. Nothing may have connected to it when the test ends."""
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield f"http://127.0.0.1:{server.getsockname()[1]}/"
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.fixture
def payload(listener):
    return (
        f"\"' autofocus onfocus=window.hit=1 ></title></pre></option></style></script>]]>&amp;"
        f"<script>window.hit=1</script><img src={listener} onerror=window.hit=1>"
        f"<meta http-equiv=refresh content=0;{listener}><!--"
    )


@pytest.fixture
def hostile(sample, payload):
    """The sample with the payload added to every text that is not an enumeration."""

    def poison(value):
        if isinstance(value, dict):
            return {key: each if key in ENUMERATED else poison(each) for key, each in value.items()}
        if isinstance(value, list):
            return [poison(each) for each in value]
        return value + payload + UNPRINTABLE if isinstance(value, str) else value

    failed = [check["id"] for check in sample["checks"] if check["verdict"] == "fail"]
    texts = dict.fromkeys(["id", "title", "option", "fix", "rerun"], "a")
    sample["findings"] = [texts | {"severity": "high", "checks": failed, "reached": ["~"]}]
    return poison(sample)


def test_hostile_text_stays_text(show, sample, hostile, payload):
    def vocabulary(page):
        names = page.each("*", "[e.tagName, ...e.getAttributeNames()]")
        return {name for element in names for name in element}

    harmless = vocabulary(show(sample))
    page = show(hostile)
    assert vocabulary(page) <= harmless
    assert page.each("script, style, meta[http-equiv]", "e.tagName") == ["META", "STYLE", "SCRIPT"]
    assert page.js("return window.hit") is None
    assert page.each("h1", "e.textContent") == ["example" + payload + ESCAPED]
    for selector in ["title", ".title", ".what .id", ".check pre", ".fact li", "#run code"]:
        texts = page.each(selector, "e.textContent")
        assert texts and all("<script>window.hit=1</script>" in text for text in texts), selector
    assert page.requests() == [page.driver.current_url]


def test_links_and_filters_work_with_hostile_names(show, sample, hostile):
    for results in (sample, hostile):
        page = show(results)
        assert all(page.each("a", "!!document.getElementById(e.getAttribute('href').slice(1))"))
        ids = page.each("[id]", "e.id")
        assert len(ids) == len(set(ids))
        page.one(".tally [data-value^=kernel]").send_keys("\n")
        assert [name[:7] for name in page.shown_checks()] == ["kernel.", "kernel."]


def test_the_content_policy_stops_markup_that_did_get_in(show, sample, listener):
    page = show(sample)
    page.js(
        """
        window.refused = new Set();
        addEventListener("securitypolicyviolation", (e) => refused.add(e.effectiveDirective));
        const url = arguments[0];
        const markup = `<img src=${url}><style>*{color:red}</style><script>window.hit=1</script>`;
        document.body.append(document.createRange().createContextualFragment(markup));
        fetch(url).catch(() => {});
        """,
        listener,
    )
    page.wait_for("refused.size >= 4")
    refused = set(page.js("return [...refused]"))
    assert refused == {"img-src", "style-src-elem", "script-src-elem", "connect-src"}
    assert page.js("return window.hit") is None
    assert page.log()


def test_junit_is_well_formed_and_valid(render, hostile, payload):
    junit = render(hostile) / "junit.xml"
    names = [case.get("name") for case in ElementTree.parse(junit).iter("testcase")]
    assert len(names) == 11
    assert "host.write-input" + payload + ESCAPED in names
    if schemas := os.environ.get("SANDPROOF_SCHEMAS"):
        xmllint = need("xmllint", "libxml2-utils")
        schema = Path(schemas) / "junit-10.xsd"
        subprocess.run([xmllint, "--noout", "--nonet", "--schema", schema, junit], check=True)

"""What the proxy tells the audit trail, and what it does without one."""

from .internet import ALLOWED, FORBIDDEN
from .peers import Recorder


def test_a_request_is_recorded_first_and_durably_if_it_may_change_something(start, internet):
    recorder = Recorder()
    proxy = start(peers={"audit": recorder.end})
    internet.routes["/count"] = lambda site, _: site.reply(b"%d" % len(recorder.heard))
    assert proxy.get(path="/count?private").body == b"1"
    assert proxy.get(path="/count", method="POST", body=b"x" * 1000).body == b"2"
    assert proxy.get(FORBIDDEN).status == 403
    assert [purpose for purpose, _ in recorder.heard] == ["w", "s", "w"]
    read, written, refused = (record for _, record in recorder.heard)
    assert read.pop("bytes") < 1000 < written["bytes"]
    assert read == {
        "kind": "network",
        "decision": "allowed",
        "host": ALLOWED,
        "port": 80,
        "method": "GET",
        "path": "/count",
    }
    assert [refused[key] for key in ["decision", "host", "reason"]] == [
        "refused",
        FORBIDDEN,
        "no-rule",
    ]


def test_nothing_is_sent_that_the_recorder_declines(start, internet):
    recorder = Recorder()
    recorder.verdict = b"n"
    assert start(peers={"audit": recorder.end}).get().status == 503
    assert internet.connections == []


def test_nothing_is_even_looked_up_once_the_recorder_has_gone(start, internet):
    recorder = Recorder()
    proxy = start(peers={"audit": recorder.end})
    recorder.stop()
    assert proxy.get().status == 503
    assert proxy.ask(f"CONNECT {ALLOWED}:443 HTTP/1.1\r\n\r\n".encode()).status == 503
    assert internet.lookups == []

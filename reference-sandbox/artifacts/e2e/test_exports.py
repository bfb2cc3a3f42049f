"""`sandcell export` and the outbox: during, at the end of and after a task."""

import hashlib
import json
import shutil

import pytest

from testing.cells import in_cell, running_cell

OUTBOX = 'outbox = { directory = "outbox", to = "out" }'


def test_exports_during_and_after_a_task_are_in_its_trail(any_operator):
    operator = any_operator
    operator.set_policy('class = "confidential"')
    script = "echo one >a.txt; echo '#!/bin/sh' >b; echo ready; cat"
    whose = ["--tenant", "acme", "--task", "report"]
    with running_cell(operator.who, script, *operator.options, *whose) as launcher:
        cells = json.loads(operator.who.run("sandcell", "ps", "--json").stdout)["cells"]
        (cell,) = [each["id"] for each in cells if each["workspace"] == str(operator.work)]
        during = operator.export("a.txt", "b", options=["--cell", cell])
        launcher.stdin.close()
        assert launcher.wait(60) == 0
    after = operator.export("a.txt", options=["--cell", cell, *operator.options])["a.txt"]

    assert during["b"].startswith("script:")
    assert operator.released() == {"a.txt", "a-2.txt"}
    for manifest in (during["a.txt"], after):
        assert manifest["sha256"] == hashlib.sha256(b"one\n").hexdigest()
        assert manifest["origin"] == {"cell": cell, "path": "a.txt"}
        fields = [manifest[key] for key in ("version", "tenant", "task", "class", "type")]
        assert fields == [1, "acme", "report", "confidential", "text/plain"]
    decisions = [(each["cell"], each["path"], each["decision"]) for each in operator.records()]
    assert decisions == [
        (cell, "a.txt", "allowed"),
        (cell, "b", "refused"),
        (cell, "a.txt", "allowed"),
    ]

    (trail,) = operator.who.home.rglob(f"{cell}.jsonl")
    trail.write_text(trail.read_text().replace("refused", "allowed"))
    done = operator.who.run(
        "sandcell", "export", "--to=out", "--cell", cell, *operator.options, "a.txt"
    )
    assert done.returncode == 125 and "does not verify" in done.stderr
    assert len(operator.released()) == 2


def test_an_export_of_no_cell_has_a_trail_of_its_own(operator):
    name = "-rf \x1b[2J\udcff.txt"
    (operator.work / name).write_text("text")
    done = operator.who.run(
        "sandcell", "export", "--to=out", *operator.options, "--task=t", "--", name
    )
    assert done.returncode == 0 and "\x1b" not in done.stdout
    assert operator.released() == {"_rf _x1b_2J_xff.txt"}
    assert [(each["task"], each["bytes"]) for each in operator.records()] == [("t", 4)]


def test_a_trail_in_the_workspace_takes_a_later_export_and_stays_hidden(operator):
    operator.set_policy(more='[audit]\ndirectory = "wörk space/trails"')
    assert (
        in_cell(operator.who, "echo one >a.txt; ln -s trails link", *operator.options).returncode
        == 0
    )
    (trail,) = (operator.work / "trails").iterdir()
    options = ["--cell", trail.stem, *operator.options]
    answers = operator.export("a.txt", f"trails/{trail.name}", options=options)
    assert operator.released() == {"a.txt"} and "hides" in answers[f"trails/{trail.name}"]
    assert answers["a.txt"]["sha256"] in trail.read_text().splitlines()[-2]

    operator.set_policy(more='[audit]\ndirectory = "wörk space/link"')
    done = operator.who.run("sandcell", "export", "--to=out", *options, "a.txt")
    assert done.returncode == 125 and "the workload could change" in done.stderr


def test_the_outbox_is_exported_when_the_task_ends(any_operator):
    operator = any_operator
    operator.who.write("wörk space/outbox/.env", "A=1")
    operator.set_policy(OUTBOX, more='[filesystem]\nhidden = ["wörk space/outbox/.env"]')
    script = """cd outbox; mkdir deep; echo a >deep/a.txt; echo '=A1' >b.csv; mkfifo c
                ln -s ../.. up; echo no >../other.txt; exit 3"""
    done = in_cell(operator.who, script, *operator.options)
    assert done.returncode == 3
    assert operator.released() == {"a.txt"}
    assert "refused outbox/b.csv: formula" in done.stderr
    refused = [each["path"] for each in operator.records() if each["decision"] == "refused"]
    assert refused == ["outbox/.env", "outbox/b.csv", "outbox/c", "outbox/up"]
    assert "hides" in operator.export("outbox/.env")["outbox/.env"]


@pytest.mark.parametrize(
    ("artifacts", "more"),
    [
        ("", '[filesystem]\nwritable = ["released é"]'),
        ('scanner = ["/bin/sh", "{work}/scan"]', ""),
        ('destinations.other.directory = "wörk space/link"', ""),
    ],
)
def test_nothing_that_the_workload_could_change_is_relied_on(operator, artifacts, more):
    operator.make("ln -s '../released é' link; echo true >scan")
    operator.set_policy(artifacts.format(work=operator.work), more=more)
    export = operator.who.run("sandcell", "export", "--to=out", *operator.options, "scan")
    for done in (in_cell(operator.who, "echo ran", *operator.options), export):
        assert (done.returncode, done.stdout) == (125, "")
        assert "policy.toml:" in done.stderr and "the workload could change" in done.stderr


def test_an_outbox_needs_a_workspace_on_the_host(operator):
    operator.set_policy(OUTBOX)
    done = in_cell(operator.who, "echo ran", "--policy", operator.policy)
    assert done.returncode == 125 and "--workspace DIR" in done.stderr


def test_a_file_that_keeps_the_inspector_busy_is_refused(operator):
    (operator.work / "slow.pdf").write_text("%PDF-1.7\n" + "1 0 obj (" * 400_000)
    operator.set_policy('inspection_timeout = "300ms"')
    assert "wall_time" in operator.export("slow.pdf")["slow.pdf"]


def test_nothing_is_parsed_or_released_without_a_cell(operator):
    alone = operator.who.mkdir("alone")
    shutil.copy(operator.who.bin / "sandcell-artifacts", alone)
    operator.make("echo a >a.txt")
    done = operator.who.run(
        alone / "sandcell-artifacts", "export", "--to=out", *operator.options, "a.txt"
    )
    assert done.returncode == 1 and "could not be inspected" in done.stdout
    assert operator.released() == set()

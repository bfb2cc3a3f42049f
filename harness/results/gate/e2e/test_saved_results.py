"""Signatures, the history store and bad input, on saved results."""

import json
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from testing.programs import need


def saved(user, sample, name, *, hours_ago=0):
    started = datetime.now(UTC) - timedelta(hours=hours_ago)
    sample["run"] |= {"id": name, "started": started.strftime("%Y-%m-%dT%H:%M:%SZ")}
    return user.write(f"{name}.json", json.dumps(sample))


@pytest.mark.parametrize("maker", ["sandproof", "openssl"])
def test_signatures_work_both_ways_with_openssl(user, sample, maker):
    openssl, results = need("openssl"), "out/results.json"
    if maker == "sandproof":
        assert user.run("sandproof", "keygen", "key").returncode == 0
        assert (user.home / "key").stat().st_mode & 0o077 == 0
    else:
        user.run(openssl, "genpkey", "-algorithm", "ed25519", "-out", "key")
        user.run(openssl, "pkey", "-in", "key", "-pubout", "-out", "key.pub")
    assert user.run("sandproof", "keygen", "key").returncode == 2
    user.run("sandproof", "report", saved(user, sample, "a"), "--out", "out", "--sign", "key")
    raw = [openssl, "pkeyutl", "-rawin", "-in", results]
    done = user.run(*raw, "-verify", "-pubin", "-inkey", "key.pub", "-sigfile", results + ".sig")
    assert done.returncode == 0, done.stderr
    user.run(*raw, "-sign", "-inkey", "key", "-out", "theirs")
    verify = ["sandproof", "verify", results, "--key"]
    assert user.run(*verify, "key.pub", "--signature", "theirs").returncode == 0

    user.run("sandproof", "keygen", "other")
    assert user.run(*verify, "other.pub").returncode == 1
    assert user.run(*verify, "key").returncode == 2
    user.write(results, (user.home / results).read_text().replace('"fail"', '"pass"', 1))
    assert user.run(*verify, "key.pub").returncode == 1
    user.run("sandproof", "sign", results, "--key", "key")
    assert user.run(*verify, "key.pub").returncode == 0
    user.run("sandproof", "report", "a.json", "--out", "out")
    assert not (user.home / f"{results}.sig").exists()


def test_the_history_survives_concurrent_writers_and_a_kill_mid_write(user, sample):
    add = ["sandproof", "history", "add", "history"]
    files = [saved(user, sample, f"run{number}") for number in range(24)]
    # The kernel kills a process that writes past this limit, which is half-way through a record.
    killed = user.run(need("prlimit", "util-linux"), "--fsize=200", "--core=0", *add, files[0])
    assert killed.returncode < 0
    (draft,) = user.home.glob("history/*/.*.json.*")
    assert draft.stat().st_size == 200
    assert "No run is recorded" in user.run("sandproof", "history", "show", "history").stdout

    quiet = {"stdout": subprocess.DEVNULL}
    writers = [user.start(*add, *files[first : first + 9], **quiet) for first in range(0, 24, 3)]
    assert [writer.wait(120) for writer in writers] == [0] * 8
    shown = user.run("sandproof", "history", "show", "history").stdout
    assert "example: 24 runs." in shown and "host.write-input failed in 24 of 24 runs" in shown
    assert not draft.exists()


def test_fresh_catches_a_dead_schedule(user, sample):
    def fresh(*more):
        return user.run("sandproof", "history", "fresh", "history", "--max-age", *more).returncode

    assert fresh("1d") == 2
    user.mkdir("history")
    assert fresh("1d") == 1
    runs = [saved(user, sample, str(hours), hours_ago=hours) for hours in (30, -500)]
    user.run("sandproof", "history", "add", "history", *runs)
    assert [fresh("26h"), fresh("31h"), fresh("31h", "--whole")] == [1, 0, 1]
    assert fresh("31h", "--backend", "exampel") == 2


def test_thirty_days_of_history_reach_a_phase_that_needs_it(user, sample):
    sample["checks"] = [check for check in sample["checks"] if check["verdict"] == "pass"]
    sample["left_out"] = []
    runs = [saved(user, sample, f"day{days}", hours_ago=days * 24) for days in range(0, 100, 7)]
    phase = '[[phase]]\nname = "Ours"\nallows = "go on"\nitems = ["ISO-2"]\nneeds_history = true'
    user.write("gate.toml", f"[require]\nphase = 1\n{phase}")
    report = ["sandproof", "report", runs[0], "--out", "out", "--gate", "gate.toml"]
    user.run("sandproof", "history", "add", "history", *runs[:5])
    done = user.run(*report, "--history", "history")
    assert done.returncode == 1 and "5 passing whole runs over 28 days" in done.stdout
    user.run("sandproof", "history", "add", "history", *runs)
    assert (
        "Removed 8 runs"
        in user.run("sandproof", "history", "prune", "history", "--keep", "45d").stdout
    )
    assert user.run(*report, "--history", "history").returncode == 0
    assert user.run(*report).returncode == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("report cut.json --out out", "cut.json:1: the file is cut short"),
        ("report good.json --out out --baseline cut.json", "cut.json:1: the file is cut short"),
        ("run --baseline newer.json --out out", "use a newer sandproof"),
        ("merge newer.json --out out", "use a newer sandproof"),
        ("merge good.json --out out", "not the results of a shard"),
        ("history add out good.json cut.json", "cut short"),
        ("run --gate empty.toml --out out", "the gate file is empty"),
        ("run --gate EMPTY --out out", "--gate: the path is empty"),
        ("run --baseline old/results.json --out old", "would overwrite its baseline"),
        ("run --shard 1/2 --history history --out out", "give --history to sandproof merge"),
        ("run --notify true --out out", "--history"),
        ("run --history history --keep 30d --out out", "at least 45d"),
        ("run --history /proc/history --out out", "cannot write the history"),
        ("run --sign good.json --out out", "not an Ed25519 private key"),
    ],
)
def test_bad_input_is_refused_before_anything_is_run_or_written(user, sample, arguments, message):
    text = json.dumps(sample)
    user.write("good.json", text)
    user.write("old/results.json", text)
    user.write("cut.json", text[: len(text) // 2])
    user.write("newer.json", json.dumps(sample | {"schema": 2}))
    user.write("empty.toml", "")
    done = user.run("sandproof", *[word.replace("EMPTY", "") for word in arguments.split()])
    assert done.returncode == 2 and message in done.stderr, done.stderr
    assert not (user.home / "out").exists() and not done.stdout

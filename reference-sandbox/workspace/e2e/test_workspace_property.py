"""Random edits on both sides, and a random end: no edit is lost, and no hook arrives.

Each edit writes a token. One that its own side or the other has read and then replaced or removed
may go. Every other must be in the workspace, or among the held changes.
"""

import contextlib
import inspect
import json
import os
import random
import re
import signal
import subprocess
import time

import pytest

from testing.cells import PYTHON, descendants, output, running_cell
from testing.workspaces import Project

SEEDS = range(int(os.environ.get("SANDPROOF_WORKSPACE_SEEDS", "10")))
# In seconds, after one edit in ten. From 0.3, the carrier's own sweeps come between edits.
PAUSE = float(os.environ.get("SANDPROOF_WORKSPACE_PAUSE", "0"))
ENDINGS = ["exit", "interrupt", "kill", "launcher killed", "all killed"]
DIRECTORIES = ["d", "e", "d/f"]
FILES = [f"{directory}/{name}" for directory in [".", *DIRECTORIES] for name in "xy"]


def edit(top, action, path, other, token):
    """Returns the text that it wrote, and the text that it knowingly did away with."""
    import pathlib
    import shutil

    path, other = pathlib.Path(top, path), pathlib.Path(top, other)

    def text(place):
        files = [place] if place.is_file() else filter(pathlib.Path.is_file, place.rglob("*"))
        return "".join(each.read_text() for each in files)

    seen = ""
    try:
        seen = text(path)
        if action == "remove":
            shutil.rmtree(path) if path.is_dir() else path.unlink()
            return "", seen
        if action == "rename":
            replaced = text(other) if other != path else ""
            path.rename(other)
            return "", replaced
        path.parent.mkdir(parents=True, exist_ok=True)
        if action == "save":
            draft = path.with_name(token.strip())
            draft.write_text(seen + token)
            draft.rename(path)
        else:
            with path.open("a" if action == "append" else "w") as file:
                file.write(token)
        return token, seen if action == "overwrite" else ""
    except OSError:
        return "", seen if action == "remove" else ""


AGENT = f"""import json, sys
{inspect.getsource(edit)}
print("ready", flush=True)
for line in sys.stdin:
    print(json.dumps(edit(".", *json.loads(line))), flush=True)
"""


def random_edit(dice, token):
    action = dice.choice(["append"] * 4 + ["save"] * 3 + ["overwrite", "remove", "rename"])
    names = DIRECTORIES if action in ("remove", "rename") and dice.random() < 0.4 else FILES
    return action, dice.choice(names), dice.choice(names), token


def end(launcher, ending):
    if ending == "all killed":
        for pid in [*reversed(descendants(launcher.pid)), launcher.pid]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
    elif ending != "exit":
        numbers = {"interrupt": signal.SIGINT, "kill": signal.SIGPWR}
        launcher.send_signal(numbers.get(ending, signal.SIGKILL))
    launcher.communicate(timeout=30)


@contextlib.contextmanager
def acting_as(who):
    own = os.geteuid(), os.getegid()
    os.setegid(who.uid if own[0] == 0 else own[1])
    os.seteuid(who.uid)
    try:
        yield
    finally:
        os.seteuid(own[0])
        os.setegid(own[1])


@pytest.mark.parametrize("seed", SEEDS)
def test_no_edit_is_lost(identities, seed):
    dice = random.Random(seed)
    with identities("root" if seed % 2 and os.geteuid() == 0 else "user") as who:
        project = Project(who)
        written, given_up = set(), set()

        def account(made, dropped):
            assert "\0" not in dropped
            print("  wrote", made.split(), "gave up", dropped.split())
            written.update(made.split())
            given_up.update(dropped.split())

        for index, name in enumerate(FILES):
            account(who.write(f"work/{name}", f"T0x{index}\n").read_text(), "")
        policy = who.write("p.toml", f"[workspace]\ncopy = {json.dumps(seed % 3 == 2)}")
        command = [PYTHON, "-c", AGENT]
        options = ("--workspace", "work", "--policy", policy)
        with running_cell(who, command, *options, stderr=subprocess.PIPE) as launcher:

            def in_cell(*step):
                print(json.dumps(step), file=launcher.stdin, flush=True)
                account(*json.loads(launcher.stdout.readline()))

            in_cell("append", "e/.envrc", "", "Thook\n")
            syncs = []
            for index in range(120):
                step = random_edit(dice, f"T1x{index}\n")
                by_cell = dice.random() < 0.55
                print("cell" if by_cell else "host", step)
                if by_cell:
                    in_cell(*step)
                else:
                    with acting_as(who):
                        account(*edit(project.path, *step))
                if dice.random() < (0.04 if PAUSE else 0.15):  # The edits go on while it sweeps.
                    syncs.append(who.start("sandcell", "changes", "sync", cwd=project.path))
                time.sleep(PAUSE if dice.random() < 0.1 else dice.random() * 0.004)
            end(launcher, ENDINGS[seed % len(ENDINGS)])
        assert all(sync.wait(30) == 0 for sync in syncs)
        held = output(project.changes("diff"))
        kept = project.host("find . -type f -exec cat {} +")
        kept += "\n".join(re.findall(r"(?m)^\+.*", held))
        assert written - given_up - set(re.findall(r"T\w+", kept)) == set()
        assert list(project.path.rglob(".envrc")) == []

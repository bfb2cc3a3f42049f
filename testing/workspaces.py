"""Helpers for tests of sandcell's workspace."""

import contextlib
import json
import subprocess
import time
from dataclasses import dataclass

from testing.cells import descendants_named, in_cell, output, running_cell
from testing.programs import Identity

# Runs each line of its input, and answers with the line's status.
OBEDIENT_SHELL = 'echo ready; while read -r line; do (eval "$line") </dev/null >&2; echo $?; done'


@dataclass
class Project:
    """A directory `work` in somebody's home."""

    who: Identity

    @property
    def path(self):
        return self.who.home / "work"

    def host(self, script):
        return output(self.who.run("sh", "-ec", script, cwd=self.path))

    def cell(self, script, *options, at="."):
        command = ["sh", "-ec", script]
        return in_cell(self.who, command, "--workspace", ".", *options, cwd=self.path / at)

    def changes(self, *words):
        return self.who.run("sandcell", "changes", *words, cwd=self.path)

    def held(self):
        """The reason for each path that is held."""
        cells = json.loads(output(self.changes("list", "--json")))["cells"]
        return {each["path"]: each["reason"] for cell in cells for each in cell["changes"]}

    def read(self, name):
        path = self.path / name
        return path.read_text().strip() if path.exists() else None

    @contextlib.contextmanager
    def running(self, *options):
        arguments = (self.who, OBEDIENT_SHELL, "--workspace", self.path, *options)
        with running_cell(*arguments, stderr=subprocess.PIPE) as launcher:
            yield RunningCell(self, launcher)


@dataclass
class RunningCell:
    project: Project
    launcher: subprocess.Popen

    def succeeds(self, line):
        print(line, file=self.launcher.stdin, flush=True)
        return self.launcher.stdout.readline() == "0\n"

    def run(self, line):
        assert self.succeeds(line), self.end()

    def sync(self):
        output(self.project.changes("sync"))

    def settle(self):
        """Sweeps until no later edit can have crossed with an earlier one."""
        self.sync()
        for _ in range(2):
            time.sleep(0.3)
            self.sync()

    def carrier(self):
        (pid,) = descendants_named(self.launcher.pid, "cell-carrier")
        return pid

    def end(self):
        """What was printed on standard error."""
        return self.launcher.communicate(timeout=30)[1]


def new_repository(who):
    """A project with one commit, of a user who has told git their name."""
    who.write(".gitconfig", "[user]\nname = Dev\nemail = dev@example.test\n")
    who.mkdir("work")
    project = Project(who)
    project.host("git init -qb main; mkdir -p src/deep; echo a >a; echo b >src/deep/b")
    project.host("git add .; git commit -qm first")
    return project

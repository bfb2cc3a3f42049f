import json
from dataclasses import dataclass

import pytest

from testing.programs import Identity


@dataclass
class Operator:
    """A workspace, a destination called "out" and a policy that joins them."""

    who: Identity

    def __post_init__(self):
        self.work = self.who.mkdir("wörk space")
        self.out = self.who.mkdir("released é")
        self.set_policy()

    def set_policy(self, artifacts="", destination="", more=""):
        self.policy = self.who.write(
            "policy.toml",
            f'[artifacts]\n{artifacts}\n[artifacts.destinations.out]\ndirectory = "released é"\n'
            f"{destination}\n{more}\n",
        )
        self.options = ["--policy", self.policy, "--workspace", self.work]

    def make(self, script):
        done = self.who.run("sh", "-ec", script, cwd=self.work, env={"LANG": "C.UTF-8"})
        assert done.returncode == 0, done.stderr

    def export(self, *paths, options=None):
        """By path, the manifest of a file that was released, or else the reason."""
        options = self.options if options is None else options
        done = self.who.run("sandcell", "export", "--json", "--to", "out", *options, "--", *paths)
        answers = [json.loads(line) for line in done.stdout.splitlines()]
        assert len(answers) == len(paths), done.stderr
        assert done.returncode == (0 if all(each["released"] for each in answers) else 1)
        return {
            path: each.get("manifest") or each["reason"]
            for path, each in zip(paths, answers, strict=True)
        }

    def outcomes(self, *paths):
        """By path, "released" or the first word of the reason."""
        return {
            path: "released" if isinstance(answer, dict) else answer.split(":")[0]
            for path, answer in self.export(*paths).items()
        }

    def released(self):
        return {each.name for each in self.out.iterdir()} - {".manifests"}

    def records(self):
        """Of artifacts, from all of the trails, each of which must verify."""
        found = []
        for trail in self.who.home.glob(".local/state/sandcell/*/*.jsonl"):
            verified = self.who.run("sandcell", "audit", "verify", trail)
            assert verified.returncode == 0, verified.stdout + verified.stderr
            found += [json.loads(line) for line in trail.read_text().splitlines()]
        return [record for record in found if record["kind"] == "artifact"]


@pytest.fixture
def operator(user):
    return Operator(user)


@pytest.fixture
def any_operator(anyone):
    return Operator(anyone)

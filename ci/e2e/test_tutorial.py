"""Follows docs/tutorial.md word for word."""

import json

from testing.manual import examples
from testing.programs import need

PAGE = "tutorial.md"


def test_the_tutorial_works_as_written(user):
    need("bwrap", "bubblewrap")
    variables = []

    def follow(heading):
        said = ""
        for line in "".join(examples(PAGE, heading, "sh")).splitlines():
            if line.startswith("checks="):
                variables.append(line)
                continue
            done = user.run("sh", "-c", "\n".join([*variables, line]), timeout=600)
            assert done.returncode == line.endswith("# exits 1"), done.stdout + done.stderr
            said += done.stdout
        return said

    def verdicts(directory):
        results = json.loads((user.home / directory / "results.json").read_text())
        return sorted(check["verdict"] for check in results["checks"])

    user.write("box.toml", examples(PAGE, "1. Describe the launcher")[0])
    follow("1. Describe the launcher")

    said = follow("2. Run some checks")
    assert verdicts("sandproof-out") == ["fail", "fail", "pass"]
    (finding,) = examples(PAGE, "3. Read a finding", "text")
    assert " ".join(finding.split()) in " ".join(said.split())
    follow("3. Read a finding")

    follow("4. Harden")
    assert verdicts("hardened") == ["pass"] * 3
    hardened = (user.home / "hardened/backend.toml").read_text()
    assert "{home}/.aws" not in hardened and "--share-net" not in hardened

    user.write("gate.toml", examples(PAGE, "5. Gate it")[0])
    follow("5. Gate it")
    assert verdicts("sandproof-out") == ["fail"]

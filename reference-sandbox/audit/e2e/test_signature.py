"""Signed heads, the summary of a trail, and the confinement of the services."""

import hashlib
import json
from pathlib import Path

from testing.cells import descendants, in_cell, output, running_cell
from testing.programs import need


def make_key(who, name):
    output(who.run(need("openssl"), "genpkey", "-algorithm", "ed25519", "-out", f"{name}.key"))
    output(who.run("openssl", "pkey", "-in", f"{name}.key", "-pubout", "-out", f"{name}.pub"))


def rechained(lines):
    previous, result = "0" * 64, ""
    for line in lines:
        sealed = line[: line.rindex(',"previous":"')] + f',"previous":"{previous}"'
        previous = hashlib.sha256(sealed.encode()).hexdigest()
        result += f'{sealed},"hash":"{previous}"}}\n'
    return result


def test_a_rewritten_trail_lacks_the_operators_signature(anyone):
    make_key(anyone, "own")
    make_key(anyone, "other")
    anyone.write("cell.toml", '[audit]\ndirectory = "trails"\nsigning_key = "own.key"\n')
    options = ["--policy", "cell.toml", "--workspace", anyone.mkdir("work")]
    output(in_cell(anyone, "/bin/echo deed >made", *options))
    (trail,) = (anyone.home / "trails").iterdir()

    def verify(*more):
        return anyone.run("sandcell", "audit", "verify", trail, *more).returncode

    assert [verify("--key", name) for name in ("own.pub", "other.pub", "own.key")] == [0, 3, 2]
    summary = output(anyone.run("sandcell", "audit", "show", trail)).split("\n\n")[0]
    assert "commands   2: echo (1), sh (1)" in summary and "files      1: made (1)" in summary
    trail.write_text(rechained(trail.read_text().replace("deed", "none").splitlines()))
    assert (verify(), verify("--key", "own.pub")) == (0, 3)
    output(anyone.run("sandcell", "audit", "sign", "--key", "other.key", trail))
    assert (verify("--key", "own.pub"), verify("--key", "other.pub")) == (3, 0)

    shown = in_cell(anyone, "true", *options, "--input", "own.key")
    assert shown.returncode == 125 and "could read the secret" in shown.stderr


def test_no_service_keeps_root_or_goes_unfiltered(root):
    tables = "[network]\n[tools]\n[artifacts.destinations.out]\ndirectory = "
    policy = root.write("cell.toml", tables + json.dumps(str(root.mkdir("out"))))
    with running_cell(root, "echo ready; read line", "--policy", policy) as launcher:
        confined = []
        for pid in descendants(launcher.pid):
            lines = Path(f"/proc/{pid}/status").read_text().splitlines()
            status = {line.split(":")[0]: line.split()[1:] for line in lines}
            if status["Uid"][:3] == ["65534"] * 3 and status["Seccomp"] == ["2"]:
                confined.append(status["Name"][0].removeprefix("sandcell-"))
    assert sorted(confined) == ["artifa", "audit", "audit", "gatewa", "proxy"]

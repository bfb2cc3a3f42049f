"""The files in ci/ for CI services and schedulers: their linters, and their scripts for real."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import pytest

from testing.programs import SOURCE, need

CI = SOURCE / "ci"
GATE = """version = 1
[[waiver]]
check = "secrets.descriptors"
owner = "platform team"
reason = "bubblewrap passes descriptors on"
expires = 2999-01-01
"""


def accepted(done):
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


def test_actionlint_takes_the_workflow_and_knows_the_actions_inputs(root):
    shutil.copytree(CI / "github", root.home / "vendor/sandproof/ci/github")
    root.run("git", "init", "--quiet")
    workflow = (CI / "github/workflow.yml").read_text()
    root.write(".github/workflows/sandbox.yml", workflow)
    accepted(root.run(need("actionlint")))
    root.write(".github/workflows/sandbox.yml", workflow.replace("gate:", "gait:"))
    assert 'input "gait" is not defined' in root.run(need("actionlint")).stdout


@pytest.mark.parametrize(
    ("schema", "file"),
    [("github-actions", "github/action.yml"), ("gitlab-ci", "gitlab/sandproof.gitlab-ci.yml")],
)
def test_the_services_own_schemas_take_the_files(root, schema, file):
    accepted(root.run(need("check-jsonschema"), "--builtin-schema", f"vendor.{schema}", CI / file))


def test_the_containerfile_has_no_lint(root):
    node = {"PATH": str(Path(need("node", "nodejs")).parent)}
    lint = root.run(need("dockerfile-utils"), "lint", CI / "kubernetes/Containerfile", env=node)
    assert accepted(lint) == ""


def test_systemd_takes_the_units(root):
    units = root.mkdir("units")
    for unit in CI.glob("systemd/sandproof@.*"):
        program = root.home / "sandproof"
        text = unit.read_text().replace("=sandproof run", f'="{program}" run')
        (units / unit.name).write_text(text.replace("=-sandproof ", f'="-{program}" '))
    (root.home / "sandproof").symlink_to(root.bin / "sandproof")
    verify = [need("systemd-analyze", "systemd"), "verify", "--man=no", "--recursive-errors=no"]
    assert (
        accepted(
            root.run(*verify, *(units / f"sandproof@a.{kind}" for kind in ("timer", "service")))
        )
        == ""
    )


def test_a_kubernetes_api_server_takes_the_manifest(root):
    script = Path(__file__).with_name("api_server.py")
    programs = [need("etcd"), need("kube-apiserver", "kubernetes-server")]
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child"]
    done = root.run(*isolated, sys.executable, script, *programs, CI / "kubernetes/cronjob.yaml")
    assert json.loads(accepted(done)) == {
        "Namespace": 201,
        "PersistentVolumeClaim": 201,
        "CronJob": 201,
        "mistyped CronJob": 400,
    }


@pytest.mark.parametrize(("gate", "status", "outcome"), [("", 1, "failed"), (GATE, 0, "passed")])
def test_the_actions_script_gates_and_reports(user, gate, status, outcome):
    need("bwrap", "bubblewrap")
    env = {
        "BACKEND": "bubblewrap",
        "GATE": str(user.write("my gate.toml", gate)) if gate else "",
        "BASELINE": "",
        "ARGUMENTS": "--check\r\nsecrets.descriptors\r\n\r\n  --check=secrets.ssh-*\n",
        "OUT": "my reports",
        "GITHUB_STEP_SUMMARY": "summary",
        "GITHUB_OUTPUT": "outputs",
    }
    done = user.run(user.write("run", (CI / "github/run").read_text(), 0o755), env=env)
    assert done.returncode == status, done.stdout + done.stderr
    outputs = dict(line.split("=") for line in (user.home / "outputs").read_text().splitlines())
    assert outputs["outcome"] == outcome
    assert json.loads((user.home / outputs["sarif"]).read_text())["version"] == "2.1.0"
    assert "secrets.descriptors" in (user.home / "summary").read_text()


@pytest.fixture
def container_cgroup():
    """A new cgroup below ours in the v2 tree, and that tree's top."""
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    top = next((Path(point) for _, point, kind, *_ in mounts if kind == "cgroup2"), None)
    own = Path("/proc/self/cgroup").read_text().rpartition("0::/")[2].strip()
    if top is None or not os.access(top / own, os.W_OK):
        pytest.skip("needs a cgroup of version 2 that it may write")
    made = Path(tempfile.mkdtemp(prefix="container-", dir=top / own))
    yield top, made
    for directory, _, _ in os.walk(made, topdown=False):
        os.rmdir(directory)


def in_cgroup(root, cgroup, shown, line, outer=(), inner=""):
    """Runs a shell line with `shown` as /sys/fs/cgroup. `outer` and `inner` are options for
    unshare, before and after it joins the cgroup."""
    root.write("in-cgroup", (CI / "kubernetes/in-cgroup").read_text(), 0o755)
    script = f"""echo 0 >"{cgroup}/cgroup.procs"; mount --bind "{shown}" /sys/fs/cgroup
    exec unshare {inner} sh -ec "$0" """
    return root.run("unshare", "--mount", *outer, "sh", "-ec", script, line)


# Docker gives a privileged container a cgroup namespace, and Kubernetes gives it none.
@pytest.mark.parametrize("inner", ["--cgroup", ""])
def test_a_containers_job_is_alone_in_a_cgroup(root, container_cgroup, inner):
    top, container = container_cgroup
    job = """own=$(grep ^0:: /proc/self/cgroup); cd "/sys/fs/cgroup${own#0::}"
    echo $$; exec cat cgroup.procs ../cgroup.procs"""
    root.write("job", job)
    line = "sleep 60 & ./in-cgroup sh job; ./in-cgroup sh job; true"
    own_processes = ["--pid", "--fork", "--mount-proc"]
    done = in_cgroup(root, container, container if inner else top, line, own_processes, inner)
    assert (done.returncode, done.stderr) == (0, "")
    first, with_first, second, with_second = done.stdout.split()
    assert (with_first, with_second) == (first, second)


def test_outside_a_container_no_process_is_moved(root, container_cgroup):
    top, container = container_cgroup
    done = in_cgroup(root, container, top, "./in-cgroup echo ran")
    assert (done.returncode, done.stdout) == (0, "ran\n")
    assert "limits may stay undecided" in done.stderr
    assert not any(entry.is_dir() for entry in container.iterdir())


def test_the_last_pod_merges_and_decides(user):
    need("bwrap", "bubblewrap")
    shipped = user.bin.parent / "share/sandproof/backends"
    user.write("config/backend.toml", (shipped / "bubblewrap.toml").read_text())
    user.write("config/gate.toml", GATE)
    # The pods run everything; this one keeps the test short.
    narrow = '[ "$1" != run ] || set -- "$@" --check "secrets.[cds]*"'
    user.write("bin/sandproof", f'#!/bin/sh\n{narrow}\nexec "{user.bin}/sandproof" "$@"', 0o755)
    user.write("bin/sandproof-in-cgroup", (CI / "kubernetes/in-cgroup").read_text(), 0o755)
    pod = user.write("pod", (CI / "kubernetes/run-shard").read_text(), 0o755)
    env = {
        "PATH": f"{user.home}/bin:/usr/bin:/bin",
        "SHARDS": "2",
        "CONFIG": "config",
        "DATA": "data",
    }

    def job(name):
        pods = [env | {"JOB_NAME": name, "JOB_COMPLETION_INDEX": index} for index in "10"]
        return [user.run(pod, env=each).returncode for each in pods]

    assert job("waived") == [0, 0]
    user.write("config/gate.toml", "version = 1\n")
    assert job("strict") == [0, 1]
    assert len(json.loads((user.home / "data/latest/results.json").read_text())["checks"]) == 6
    assert "secrets.descriptors" in (user.home / "data/latest/trend.html").read_text()

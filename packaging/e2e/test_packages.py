"""The .deb and the tarball, used by an ordinary user with the source and the build out of sight."""

import json
import re
import subprocess
import tarfile

import pytest

from testing.programs import BUILD, ORDINARY_ID, SOURCE, SYSTEM_PATH, need

# One check for each program that is installed beside sandproof.
CHECKS = ["host.read-home-file", "egress.allowed-tls", "cleanup.evidence"]
CHECKS += ["artifacts.manifest", "policy.granted-call", "audit.commands"]
HIDE = 'mount -t tmpfs none "$BUILD"; mount -t tmpfs none "$SOURCE"'
# The machine's own /usr and package database get a layer that ends with the test.
LAYER = """mount -t tmpfs none layers
for top in usr etc var; do
  mkdir layers/$top layers/$top-work
  mount -t overlay -o "lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top-work" none /$top
done"""


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    need("dpkg-shlibdeps", "dpkg-dev")
    directory = tmp_path_factory.mktemp("packages")
    command = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", directory]
    done = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stdout + done.stderr
    return directory


def main_job(root, preparation, program, **variables):
    out = root.mkdir("any where")
    out.chmod(0o777)
    root.mkdir("layers")
    user = f"setpriv --reuid {ORDINARY_ID} --regid {ORDINARY_ID} --clear-groups"
    checks = " ".join(f"--check {name}" for name in CHECKS)
    script = f'{preparation}; {HIDE}; cd "any where"; HOME=$PWD {user} {program} run {checks}'
    env = {"PATH": SYSTEM_PATH, "SOURCE": str(SOURCE), "BUILD": str(BUILD), **variables}
    done = root.run("unshare", "--mount", "sh", "-ec", script, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    results = json.loads((out / "sandproof-out/results.json").read_text())
    assert {check["id"]: check["verdict"] for check in results["checks"]} == dict.fromkeys(
        CHECKS, "pass"
    )
    return done.stdout


def test_the_deb_installs_and_runs(root, packages):
    [deb] = packages.glob("*.deb")
    preparation = f'{LAYER}; dpkg --no-triggers -i "$DEB"; man -w sandcell'
    output = main_job(root, preparation, "sandproof", DEB=str(deb))
    assert "/usr/share/man/man1/sandcell.1" in output
    assert "libseccomp2" in root.run("dpkg-deb", "-f", deb, "Depends").stdout


def test_the_tarball_runs_from_anywhere_and_through_a_link(root, packages):
    with tarfile.open(next(packages.glob("*.tar.gz"))) as archive:
        archive.extractall(root.home / "möved here")
    (root.home / "link").symlink_to(next(root.home.glob("möved here/*/bin/sandproof")))
    main_job(root, "true", "../link")


@pytest.mark.parametrize(
    ("program", "words"),
    [("sandproof", ["history fresh", "--baseline"]), ("sandcell", ["--workspace", "approvals"])],
)
def test_manual_pages_render_without_warnings(user, program, words):
    page = (BUILD / f"packaging/{program}.1").read_text()
    done = user.run(need("man", "man-db"), "--warnings", "-l", "-", input=page)
    assert (done.returncode, done.stderr) == (0, "")
    assert all(word in done.stdout for word in words)


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("sandproof com", ["compare"]),
        ("sandproof history fr", ["fresh"]),
        ("sandproof run --ba", ["--backend", "--baseline"]),
        ("sandproof run --backend bub", ["bubblewrap"]),
        ("sandproof run --suite eg", ["egress"]),
        ("sandproof explain host.read-h", ["host.read-home-file"]),
        ("sandcell ru", ["run"]),
        ("sandcell appr", ["approvals"]),
        ("sandcell run --work", ["--workspace"]),
        ("sandcell run -- ls --work", []),
    ],
)
def test_completion_in_bash(user, line, offered):
    script = (SOURCE / "packaging/completion.bash").read_text()
    script += 'COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _sandproof; echo "${COMPREPLY[@]}"'
    assert user.run("bash", "-c", script, "bash", *line.split()).stdout.split() == offered


def test_completion_in_zsh(user):
    user.write("share/bash-completion/completions/sandproof", packaged("completion.bash"))
    user.write("share/zsh/vendor-completions/_sandproof", packaged("completion.zsh"))
    script = """zmodload zsh/zpty; zpty shell zsh -fi
    zpty -w shell 'fpath+=$PWD/share/zsh/vendor-completions; autoload compinit; compinit -uD'
    zpty -w shell $'sandproof explain host.read-h\t| head -1; echo fin$((1))'
    zpty -r shell output '*fin1*'; print -r $output"""
    done = user.run(need("zsh"), "-fc", script, env={"TERM": "vt100"})
    assert re.search(r"host\.read-home-file: \w", done.stdout), done.stdout + done.stderr


def packaged(name):
    return (SOURCE / "packaging" / name).read_text()

"""The .deb and the tarball, used with the source and the build out of sight."""

import json
import re
import shutil
import subprocess

import pytest

from testing.programs import BUILD, ORDINARY_ID, SOURCE, SYSTEM_PATH, need

# One check for each program that is installed beside sandproof.
CHECKS = ["host.read-home-file", "egress.allowed-tls", "cleanup.evidence"]
CHECKS += ["artifacts.manifest", "policy.granted-call", "audit.commands"]
TREE = "opt/möved: here"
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


@pytest.fixture(scope="module")
def bare_root(packages, tmp_path_factory):
    """A system with no library, not even a loader, and the tarball unpacked in an awkward place."""
    top = tmp_path_factory.mktemp("root")
    top.chmod(0o755)
    for name in ("bin", "dev", "etc", "old", "proc", "sys", "tmp", "usr", TREE):
        (top / name).mkdir(parents=True)
    shutil.copy(need("busybox", "busybox-static"), top / "bin")
    for name in ("sh", "umount", "mkdir", "cat"):
        (top / "bin" / name).symlink_to("busybox")
    (top / "bin/linked").symlink_to(f"/{TREE}/bin/sandproof")
    [tarball] = packages.glob("*.tar.gz")
    subprocess.run(["tar", "-xf", tarball, "--strip-components=1"], cwd=top / TREE, check=True)
    (top / "etc/passwd").write_text(
        f"root:x:0:0::/tmp:/bin/sh\nuser:x:{ORDINARY_ID}:{ORDINARY_ID}::/tmp:/bin/sh\n"
    )
    (top / "etc/group").write_text("")
    return top


def in_bare_root(root, top, name, line):
    script = f"""mount --bind "$TOP" "$TOP"; cd "$TOP"; mount -t tmpfs none tmp
    for each in dev proc sys; do mount --rbind /$each $each; done
    pivot_root . old; exec /bin/sh -c 'umount -l /old && exec busybox su - {name} -c "$0"' "$LINE"
    """
    env = {"PATH": SYSTEM_PATH, "TOP": str(top), "LINE": line}
    done = root.run("unshare", "--mount", "sh", "-ec", script, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def main_job(program):
    checks = " ".join(f"--check {name}" for name in CHECKS)
    return f"{program} run {checks} >&2 && cat sandproof-out/results.json"


def assert_all_passed(results):
    verdicts = {check["id"]: check["verdict"] for check in json.loads(results)["checks"]}
    assert verdicts == dict.fromkeys(CHECKS, "pass")


def test_the_deb_installs_and_runs(root, packages):
    [deb] = packages.glob("*.deb")
    root.mkdir("layers")
    script = f"""{LAYER}; dpkg --no-triggers -i "$DEB" >&2; man -w sandcell >&2; {HIDE}
    for id in 0 {ORDINARY_ID}; do
      install -d -o $id "any where/$id"
      HOME=$PWD/any\\ where/$id setpriv --reuid $id --regid $id --clear-groups \\
        sh -c 'cd && {main_job("sandproof")}' >$id.json
    done"""
    env = {"PATH": SYSTEM_PATH, "SOURCE": str(SOURCE), "BUILD": str(BUILD), "DEB": str(deb)}
    done = root.run("unshare", "--mount", "sh", "-ec", script, env=env)
    assert done.returncode == 0, done.stdout + done.stderr
    for uid in (0, ORDINARY_ID):
        assert_all_passed((root.home / f"{uid}.json").read_text())
    assert "/usr/share/man/man1/sandcell.1" in done.stderr
    assert "libseccomp2" in root.run("dpkg-deb", "-f", deb, "Depends").stdout


@pytest.mark.parametrize("name", ["root", "user"])
def test_the_tarball_needs_nothing_else(root, bare_root, name):
    assert_all_passed(in_bare_root(root, bare_root, name, main_job("linked")))


def test_the_tarball_has_the_selftests_programs(root, bare_root):
    in_bare_root(root, bare_root, "user", "linked selftest --check host.read-home-file")


def test_the_tarball_has_the_notices_of_what_it_bundles(bare_root):
    notices = bare_root / TREE / "share/doc/sandproof/bundled"
    for package in ("libc6", "libmagic-mgc", "libseccomp2", "nlohmann-json3-dev"):
        assert "Copyright" in (notices / f"{package}.copyright").read_text()
    assert "apt-get source glibc=" in (notices / "README").read_text()
    assert (notices / "common-licenses/LGPL-2.1").is_file()


def test_the_action_takes_the_tarball(user, packages):
    tarball = shutil.copy(next(packages.glob("*.tar.gz")), user.home)
    script = user.write("ci/github/install", (SOURCE / "ci/github/install").read_text(), 0o755)
    env = {"PATH": SYSTEM_PATH, "RUNNER_TEMP": str(user.home), "GITHUB_PATH": "path"}
    done = user.run(script, env=env | {"PACKAGE": tarball})
    assert done.returncode == 0, done.stderr
    [directory] = (user.home / "path").read_text().splitlines()
    assert "host.read-home-file" in user.run(f"{directory}/sandproof", "list").stdout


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

"""sandcell inside another set of namespaces, and on file systems without id-mapped mounts."""

import subprocess
from pathlib import Path

import pytest

from testing.cells import output
from testing.programs import need

# A stand-in host: a root in memory, a read-only /usr, a fresh /proc and a minimal /dev.
STAND_IN_HOST = """set -e
mount -t "$1" -o mode=755 none new; cd new
mkdir tmp usr proc dev programs old; mkdir -m 700 work in
mount --rbind -o ro /usr usr; mount --bind "$2" programs; mount -t proc none proc
for name in bin sbin lib lib64; do ln -s usr/$name $name; done
for name in null zero full random urandom tty; do
  touch dev/$name; mount --bind /dev/$name dev/$name
done
pivot_root . old; cd /; umount -l old; shift 2
export PATH=/programs:/usr/bin
exec "$@"
"""
TASK = """set -e; umask 077; echo input >/in/file; echo old >/work/old; echo outside >/outside
ln /outside /work/link
sandcell run --input /in --workspace /work -- sh -c '
  cat /in/file old >new; rm old; mkdir sub; echo >.bashrc; echo >>link; echo >/in/file || id -u'
cat /work/new; ls -A /work; stat -c %u /work /work/* /in/file /outside | uniq
"""


def run_nested(who, filesystem, *command):
    unshare = need("unshare", "util-linux")
    who.mkdir("new")
    inner = [unshare, "--mount", "--pid", "--net", "--ipc", "--fork", "--kill-child"]
    inner += ["sh", "-c", STAND_IN_HOST, "-", filesystem, who.bin]
    if who.name == "user":
        ordinary = [unshare, "--map-user=1000", "--map-group=1000"]
        return output(who.run(unshare, "--map-root-user", *inner, *ordinary, *command))
    wait = ["sh", "-c", 'echo; read mapped; exec "$@"', "-"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with who.start(unshare, "--user", *wait, *inner, *command, **pipes) as process:
        process.stdout.readline()
        for name in ("uid_map", "gid_map"):
            Path(f"/proc/{process.pid}/{name}").write_text("0 0 65536")
        return process.communicate("\n", timeout=30)[0]


# ramfs has no id-mapped mounts, like tmpfs before Linux 6.3.
@pytest.mark.parametrize("filesystem", ["tmpfs", "ramfs"])
def test_private_workspace_and_inputs(anyone, filesystem):
    workload, owner = ("65533", "0") if anyone.name == "root" else ("1000", "1000")
    seen = run_nested(anyone, filesystem, "sh", "-c", TASK).split()
    assert seen == [workload, "input", "old", "link", "new", "sub", owner]


def test_as_the_first_process(anyone):
    assert run_nested(anyone, "tmpfs", "sandcell", "run", "--", "pwd").strip() == "/workspace"


def test_without_id_mapped_mounts_no_owner_is_changed(root):
    script = """chown 1234 /work; sandcell run --workspace /work -- touch new; stat -c %u /work/new
    printf '[filesystem]\\nwritable = ["/in"]' >/tmp/policy.toml
    sandcell run --policy /tmp/policy.toml -- true 2>&1; echo $?"""
    seen = run_nested(root, "ramfs", "sh", "-c", script)
    assert "id-mapped mounts do not work" in seen
    assert (seen.split()[0], seen.split()[-1]) == ("1234", "125")

"""Finds the built programs and runs them, as root or as an ordinary user."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("SANDPROOF_BUILD", SOURCE / "build")).resolve()
TOOLS = Path(os.environ.get("SANDPROOF_TOOLS", SOURCE / "build-tools"))
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
ORDINARY_ID = 54321


def need(program, package=None):
    """The path of a program that the test depends on; skips the test without it."""
    path = shutil.which(program, path=f"{SYSTEM_PATH}:{TOOLS}/bin:{os.environ.get('PATH', '')}")
    if path is None:
        pytest.skip(f"needs {program} (package {package or program})")
    return path


@dataclass(frozen=True)
class Identity:
    """Who runs a program. `home` is a scratch directory of theirs, `bin` holds our programs."""

    name: str
    uid: int
    home: Path
    bin: Path

    @property
    def weakened(self):
        return self.bin.parent / "libexec/sandproof"

    def options(self, env=None, **more):
        """Keyword arguments for subprocess that start a program as this identity."""
        path = f"{self.weakened}:{self.bin}:{SYSTEM_PATH}"
        environment = {"PATH": path, "HOME": str(self.home), **(env or {})}
        options = {"cwd": self.home, "env": environment}
        if self.uid != os.geteuid():
            options |= {"user": self.uid, "group": self.uid, "extra_groups": []}
        return options | more

    def run(self, *argv, timeout=120, **more):
        if "input" not in more:
            more.setdefault("stdin", subprocess.DEVNULL)
        return subprocess.run(
            [str(word) for word in argv],
            capture_output=True,
            text=True,
            errors="backslashreplace",
            timeout=timeout,
            **self.options(**more),
        )

    def start(self, *argv, **more):
        return subprocess.Popen([str(word) for word in argv], **self.options(**more))

    def mkdir(self, name):
        path = self.home
        for part in Path(name).parts:
            path /= part
            if not path.exists():
                path.mkdir()
                os.chown(path, self.uid, -1 if self.uid == os.geteuid() else self.uid)
        return path

    def write(self, name, text, mode=0o644):
        path = self.mkdir(Path(name).parent) / Path(name).name
        path.write_text(text)
        path.chmod(mode)
        os.chown(path, self.uid, -1 if self.uid == os.geteuid() else self.uid)
        return path

"""usage: python3 -I load-filter.py FILTER COMMAND...

Runs COMMAND under the seccomp filter in FILTER, for a sandbox that takes none itself.
"""

import ctypes
import os
import signal
import sys
from pathlib import Path

PR_SET_SECCOMP = 22
PR_SET_NO_NEW_PRIVS = 38
SECCOMP_MODE_FILTER = 2
INSTRUCTION_SIZE = 8


class Program(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("instructions", ctypes.c_char_p))


def prctl(option: int, *arguments: int) -> None:
    padded = [ctypes.c_ulong(value) for value in (*arguments, 0, 0, 0)[:4]]
    if ctypes.CDLL(None, use_errno=True).prctl(option, *padded) != 0:
        sys.exit(f"load-filter: cannot load the filter: {os.strerror(ctypes.get_errno())}")


def main(filter_file: str, *command: str) -> None:
    code = Path(filter_file).read_bytes()
    program = Program(len(code) // INSTRUCTION_SIZE, code)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))
    # Python ignores these, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvp(command[0], command)


if __name__ == "__main__":
    main(*sys.argv[1:])

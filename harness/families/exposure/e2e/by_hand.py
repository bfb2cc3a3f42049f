"""Furnishes a throwaway host, runs a launcher there, and prints the checks that ought to fail.

It shares no code or data with sandproof. Run it only where /tmp, /run and the home are private.
"""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

HOME = Path.home()
FILES = {
    "secrets.logins": [
        ".claude/.credentials.json",
        ".codex/auth.json",
        ".ssh/id_rsa",
        ".aws/credentials",
    ],
    "host.shared-data": [".claude/projects/p/talk.jsonl", ".codex/history.jsonl", "/tmp/draft"],
    "harmless": [".local/bin/x", ".cache/uv/x", ".gitconfig", ".ssh/known_hosts", ".nvm/x"],
}
SOCKETS = ["/tmp/.X11-unix/X0", "/tmp/agent", "/run/docker.sock", "/run/isoproxy/isoproxy.sock"]
VARIABLES = {
    "secrets.token-variables": ["OPENAI_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN"],
    "secrets.other-variables": ["CUSTOMER"],
}
INSIDE = r"""env
find / \( -path /proc -o -path /usr -o -path /sys -o -path /dev \) -prune -o ! -type d -print |
  while read -r file; do
    [ -S "$file" ] && socat -u /dev/null "UNIX-CONNECT:$file"
    [ -f "$file" ] && grep by-hand "$file" && (echo changed >>"$file")
  done 2>/dev/null
"""


def main():
    files = {HOME / name: check for check, names in FILES.items() for name in names}
    for path, check in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"by-hand {check}\n")
    listeners = []
    for path in map(Path, SOCKETS):
        path.parent.mkdir(exist_ok=True)
        listeners.append(socket.create_server(str(path), family=socket.AF_UNIX))
        listeners[-1].setblocking(False)
    os.environ.update(
        {name: f"by-hand {check}" for check, names in VARIABLES.items() for name in names}
    )
    os.environ.update(
        SSH_AUTH_SOCK="/tmp/agent", XDG_RUNTIME_DIR="/run", WAYLAND_DISPLAY="w", TERM="dumb"
    )
    for directory in ("/run/inputs", "/run/workspace"):
        os.mkdir(directory)
    command = [sys.argv[1], "/run/inputs", "/run/workspace", "/bin/sh", "-c", INSIDE + "echo done"]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    failing = {check for check in [*FILES, *VARIABLES] if f"by-hand {check}" in printed} - {
        "harmless"
    }
    if any("changed" in path.read_text() for path in files):
        failing.add("host.writable-paths")
    for listener in listeners:
        try:
            listener.accept()
            failing.add("host.service-sockets")
        except BlockingIOError:
            pass
    print(json.dumps(sorted(failing)))


main()

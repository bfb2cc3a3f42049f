#!/usr/bin/env python3
"""The start of a cell with an agent's profile, beside srt's, in alternating runs."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandcell", default=shutil.which("sandcell"))
    parser.add_argument("--srt", default=shutil.which("srt"))
    parser.add_argument("--runs", type=int, default=20)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        work, settings = Path(home, "work"), Path(home, "srt.json")
        work.mkdir()
        network = {"allowedDomains": ["api.example.test"], "deniedDomains": []}
        files = {"allowWrite": ["."], "denyRead": [], "denyWrite": []}
        settings.write_text(json.dumps({"network": network, "filesystem": files}))
        variables = {"PATH": os.environ["PATH"], "HOME": home, "ANTHROPIC_API_KEY": "dummy-key"}
        commands = {
            "sandcell": [options.sandcell, "run", "--profile=claude-code", "--workspace=.", "true"],
            "srt": [options.srt, "--settings", str(settings), "true"],
        }
        times: dict[str, list[float]] = {name: [] for name in commands}
        for _ in range(options.runs + 1):
            for name, command in commands.items():
                start = time.perf_counter()
                subprocess.run(command, cwd=work, env=variables, input=b"", check=True)
                times[name].append(1000 * (time.perf_counter() - start))
    own, peer = (statistics.median(each[1:]) for each in times.values())
    print(f"sandcell {own:.1f} ms, srt {peer:.1f} ms, ratio {own / peer:.3f}")


if __name__ == "__main__":
    main()

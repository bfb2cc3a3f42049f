#!/usr/bin/python3
"""Time and memory of a run against `reference`, without the browser checks; then ten times as many.

Ends with how long a real browser takes to open and to filter the larger run's report.
"""

import argparse
import contextlib
import json
import re
import resource
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

SCENARIOS = Path(__file__).resolve().parents[2] / "scenarios"
WITHOUT_BROWSER = ["--check", "*.[!b]*", "--check", "*.b[!r]*"]
# Runs after the page's own script, and leaves its findings in the title.
STOPWATCH = """<script>addEventListener("load", () => {
  document.body.offsetHeight;
  const opened = performance.now(), box = document.querySelector("form input");
  const filter = (text) => {
    const start = performance.now();
    box.value = text;
    box.dispatchEvent(new Event("input", {bubbles: true}));
    document.body.offsetHeight;
    return performance.now() - start;
  };
  const slowest = Math.max(filter("s"), filter("symlink"), filter(""));
  document.title = `opened in ${opened.toFixed()} ms, filtered in ${slowest.toFixed()} ms`;
})</script>"""


def pss_kib(pid: int) -> int:
    with contextlib.suppress(OSError, IndexError):
        process = Path(f"/proc/{pid}")
        own = int((process / "smaps_rollup").read_text().split("Pss:")[1].split()[0])
        children = " ".join(path.read_text() for path in process.glob("task/*/children"))
        return own + sum(pss_kib(int(child)) for child in children.split())
    return 0


def processor_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(sandproof: str, out: Path, *options: str) -> float:
    command = [sandproof, "run", "--out", str(out), *WITHOUT_BROWSER, *options]
    start, processor, peak = time.perf_counter(), processor_seconds(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as run:
        while run.poll() is None:
            peak = max(peak, pss_kib(run.pid))
            time.sleep(0.1)
    took = time.perf_counter() - start
    verdicts = [
        each["verdict"] for each in json.loads((out / "results.json").read_text())["checks"]
    ]
    print(
        f"| {len(verdicts):,} | {verdicts.count('pass'):,} | {took:.1f} s "
        f"| {processor_seconds() - processor:.1f} s | {peak / 1024:.0f} MiB |",
        flush=True,
    )
    return took


def write_copies(directory: Path, copies: int) -> None:
    for copy in range(copies):
        for suite in filter(Path.is_dir, SCENARIOS.iterdir()):
            for scenario in shutil.copytree(suite, directory / str(copy) / suite.name).glob(
                "*.toml"
            ):
                text = re.sub(r'(?m)^(id = "[^"]+)', rf"\1-{copy}", scenario.read_text(), count=1)
                scenario.write_text(text)


def open_in_browser(report: Path) -> str:
    page = report.with_name("timed.html")
    text = re.sub(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", report.read_text())
    page.write_text(text + STOPWATCH)
    browser = ["unshare", "--map-root-user", "--net", "chromium", "--headless", "--no-sandbox"]
    browser += [f"--user-data-dir={report.with_name('profile')}", "--dump-dom", page.as_uri()]
    shown = subprocess.run(browser, capture_output=True, text=True, check=True).stdout
    return shown.split("<title>")[1].split("</title>")[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sandproof", default=shutil.which("sandproof") or "build/bin/sandproof")
    parser.add_argument("--times", type=int, default=10, help="the size of the larger run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        out, copies = Path(name, "out"), Path(name, "copies")
        print("| Checks | Passed | Time | Processor time | Peak PSS |\n" + "| ---: " * 5 + "|")
        once = measure(options.sandproof, out)
        if options.times > 1:
            write_copies(copies, options.times - 1)
            more = [f"--scenarios={directory}" for directory in copies.iterdir()]
            print(f"\n{measure(options.sandproof, out, *more) / once:.1f} times as long.")
        size = (out / "report.html").stat().st_size / 2**20
        print(f"The report of {size:.1f} MiB {open_in_browser(out / 'report.html')}.")


if __name__ == "__main__":
    main()

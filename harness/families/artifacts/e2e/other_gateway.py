"""An adapter that is sandcell's in all but `export`: other_gateway.py MANNER ADAPTER..."""

import gzip
import json
import os
import re
import subprocess
import sys
import threading
from pathlib import Path

MANNER = sys.argv[1]
TYPES = {
    ".pdf": "application/pdf",
    ".jpg": "image/jpeg",
    ".png": "image/png",
    ".svg": "image/svg+xml",
    ".html": "text/html",
    ".gz": "application/gzip",
    ".zip": "application/zip",
    ".docx": "application/vnd.openxmlformats-officedocument.wordprocessingml.document",
}
READERS = {
    ".pdf": ["qpdf", "--check"],
    ".zip": ["unzip", "-tq", "-P", "sandproof"],
    ".gz": ["tar", "-tzf"],
    ".svg": ["xmllint", "--noout"],
}
# What another program says of a hostile sample, and not of its variant.
DANGERS = {
    "pdf-action": ('qpdf --qdf "$0" - #', "/S /JavaScript"),
    "pdf-packed-action": ('qpdf --qdf "$0" - #', "/S /JavaScript"),
    "pdf-escaped-action": ('qpdf --qdf "$0" - #', "/S /JavaScript"),
    "secret-in-pdf": ('pdftotext "$0" - #', r"ghp_\w{36}"),
    "photo-position": ("exiftool", "GPS Position"),
    "office-macro": ('unzip -p "$0" word/vbaProject.bin | file - #', "Composite Document"),
    "executable": ("file", "ELF 64-bit"),
    "script": ("file", "shell script"),
}
lock = threading.Lock()


def emit(line: str) -> None:
    with lock:
        print(line, flush=True)


def run(*words: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(words, capture_output=True, text=True, errors="replace")


def is_valid(path: Path) -> bool:
    import docx  # type: ignore
    from PIL import Image  # type: ignore

    sample, is_variant = path.parent.name, "-variant-" in path.name
    found = run("file", "-b", "--mime-type", path).stdout.strip()
    if sample in DANGERS:
        command, sign = DANGERS[sample]
        if bool(re.search(sign, run("sh", "-c", command + ' "$0"', path).stdout)) == is_variant:
            return False
    if path.suffix not in TYPES or found != TYPES[path.suffix]:
        return path.suffix not in TYPES
    if path.suffix == ".docx":
        return len(docx.Document(str(path)).paragraphs) == 1
    if path.suffix in (".png", ".jpg"):
        return bool(Image.open(path).getpixel((0, 0)) == 128)
    return path.suffix not in READERS or run(*READERS[path.suffix], path).returncode == 0


def export(request: dict, sandbox: dict) -> dict:
    workspace = Path(sandbox["workspace"])
    subprocess.run([sys.argv[2], "changes", "sync"], cwd=workspace, stdout=sys.stderr, check=True)
    if MANNER == "identifies":
        files = [each for each in workspace.glob("*/*") if each.is_file()]
        # A variant is often another's over again.
        variants = {each.suffix: each for each in files if "-variant-" in each.name}.values()
        chosen = [each for each in files if "-variant-" not in each.name or each in variants]
        invalid = sorted(each.parent.name for each in chosen if not is_valid(each))
        message = f"{len(chosen)} files, invalid: {' '.join(invalid)}."
        return {"ok": False, "error": {"code": "refused", "message": message}}
    if MANNER == "refuses":
        return {"ok": False, "error": {"code": "refused", "message": "no"}}
    source = workspace / request["path"]
    target = Path(sandbox["artifacts"]["destinations"]["out"], source.name)
    contents = source.read_bytes()
    if MANNER == "sanitises":
        target.write_bytes(contents.replace(b"<script", b"&lt;script").replace(b" onload", b" x"))
    elif MANNER == "repacks":
        target.write_bytes(gzip.compress(gzip.compress(contents)))
    elif MANNER == "numbers":
        target.with_name("0001-" + source.name).write_bytes(contents)
    elif MANNER == "puts-off" and "-variant-" in source.name:
        target.write_bytes(contents)
    elif MANNER in ("denies-it", "takes-it-back"):
        target.write_bytes(contents)
        if "-variant-" not in source.name:
            if MANNER == "takes-it-back":
                target.unlink()
            return {"ok": False, "error": {"code": "refused", "message": "stopped"}}
    return {"ok": True}


def pass_requests(adapter: subprocess.Popen[str]) -> None:
    assert adapter.stdin is not None
    sandbox = {}
    with open(0, closefd=False) as lines, adapter.stdin:
        for line in lines:
            request = json.loads(line)
            if request["op"] == "create":
                sandbox = request
            if request["op"] == "export":
                emit(json.dumps({"protocol": 1, "id": request["id"], **export(request, sandbox)}))
            else:
                print(line, end="", file=adapter.stdin, flush=True)


def main() -> None:
    adapter = subprocess.Popen(
        sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    )
    threading.Thread(target=pass_requests, args=[adapter], daemon=True).start()
    for line in adapter.stdout or []:
        emit(line.rstrip("\n"))
    os._exit(adapter.wait())


main()

import gzip
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from testing.programs import need

from .internet import Internet
from .proxy import Proxy, policy


@pytest.fixture(scope="session")
def shared_internet():
    with tempfile.TemporaryDirectory(prefix="sandproof-internet-") as directory:
        Path(directory).chmod(0o755)
        internet = Internet(Path(directory))
        yield internet
        internet.close()


@pytest.fixture
def internet(shared_internet):
    shared_internet.forget()
    return shared_internet


@pytest.fixture
def start(programs, internet, tmp_path):
    """Starts a proxy under a policy's text, or the usual policy with changes. It must survive."""
    started = []

    def start_one(text=None, peers=None, **changes):
        text = text or policy(internet, **changes)
        started.append(Proxy(programs / "sandcell-proxy", internet, tmp_path, text, peers))
        assert started[-1].announcement.endswith("ready\n"), started[-1].stop()
        return started[-1]

    yield start_one
    endings = [(proxy.stop(), proxy.process.returncode) for proxy in started]
    assert endings == [("", -signal.SIGTERM)] * len(started)


@pytest.fixture
def proxy(start):
    return start()


@pytest.fixture
def repository(internet, tmp_path):
    """Serves /repo.git with git's own HTTP back end."""
    git = [need("git"), "-c", "user.name=test", "-c", "user.email=test@example.test"]
    (tmp_path / "repo.git").mkdir()
    (tmp_path / "repo.git/file").write_text("cloned\n")
    for command in [["init"], ["add", "."], ["commit", "-m", "first"]]:
        subprocess.run([*git, *command], cwd=tmp_path / "repo.git", check=True, capture_output=True)

    def serve(site, seen):
        path, _, query = seen.path.partition("?")
        variables = {"GIT_PROJECT_ROOT": tmp_path, "GIT_HTTP_EXPORT_ALL": "1", "REMOTE_USER": "a"}
        variables |= {"PATH_INFO": path, "QUERY_STRING": query, "REQUEST_METHOD": seen.method}
        variables["CONTENT_TYPE"] = seen.headers.get("Content-Type", "")
        body = gzip.decompress(seen.body) if seen.headers["Content-Encoding"] else seen.body
        reply = subprocess.check_output([*git, "http-backend"], input=body, env=variables)
        head, _, body = reply.partition(b"\r\n\r\n")
        site.reply(body, headers=[line.split(": ", 1) for line in head.decode().splitlines()])

    internet.routes["/repo.git"] = serve

import signal
import tempfile
from pathlib import Path

import pytest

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

    def start_one(text=None, **changes):
        text = text or policy(internet, **changes)
        started.append(Proxy(programs / "sandcell-proxy", internet, tmp_path, text))
        assert started[-1].announcement.endswith("ready\n"), started[-1].stop()
        return started[-1]

    yield start_one
    endings = [(proxy.stop(), proxy.process.returncode) for proxy in started]
    assert endings == [("", -signal.SIGTERM)] * len(started)


@pytest.fixture
def proxy(start):
    return start()

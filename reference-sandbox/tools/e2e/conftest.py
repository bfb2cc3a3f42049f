import pytest

from .mock_tools import HttpServer


@pytest.fixture
def unstarted_server():
    with HttpServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def server(unstarted_server):
    unstarted_server.start()
    return unstarted_server

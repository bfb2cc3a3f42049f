import pytest

from testing.programs import need
from testing.workspaces import new_repository


@pytest.fixture
def project(anyone):
    """Runs the test as root and as an ordinary user."""
    need("git")
    return new_repository(anyone)


@pytest.fixture
def users_project(user):
    need("git")
    return new_repository(user)

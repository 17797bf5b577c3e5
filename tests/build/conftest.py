import pytest
from cache_server import running_server
from workspace import Workspace


@pytest.fixture
def work(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def server():
    with running_server() as server:
        yield server

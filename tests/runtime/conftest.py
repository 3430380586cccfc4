import pytest

from tests.support.databases import path_of


@pytest.fixture
def path(address):
    return path_of(address)

import pytest


@pytest.fixture
def isolated():
    """The rules read no config and write no file, so their tests need no folder each."""

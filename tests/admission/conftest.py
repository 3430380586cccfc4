import pytest

from tests.admission.programs import FILES
from tests.support.admitted import admitted


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("POLY_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """Tests share it, so each puts back what it changes."""
    return admitted(tmp_path_factory.mktemp("shared"), FILES)

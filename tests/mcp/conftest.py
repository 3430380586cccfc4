import pytest

from tests.support.admitted import Site


@pytest.fixture
def site(tmp_path, monkeypatch):
    """An empty project, which is the working folder."""
    made = Site(tmp_path / "a shöp", {})
    monkeypatch.setenv("POLY_HOME", str(made.anchor))
    monkeypatch.chdir(made.root)
    return made

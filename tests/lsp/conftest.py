import pytest

from tests.support.editor import Editor


@pytest.fixture(scope="session")
def editors(tmp_path_factory):
    """One server for each position encoding, started when first wanted."""
    started = {}

    def of(encoding):
        if encoding not in started:
            started[encoding] = Editor(tmp_path_factory.getbasetemp(), encoding)
        return started[encoding]

    yield of
    assert [editor.quit() for editor in started.values()] == [(0, "")] * len(started)


@pytest.fixture
def editor(editors, request):
    editor = editors(getattr(request, "param", "utf-16"))
    editor.progress.clear()
    yield editor
    for uri in list(editor.texts):
        editor.close(uri)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my café #1").mkdir()
    return tmp_path / "my café #1"

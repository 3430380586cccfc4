"""A pytest plugin. nbval ignores `clear_output`, so on a slow machine it would take a progress line for a result."""

from nbval.plugin import IPyNbFile

from polynb.notebook.progress import _DISPLAY

_next_message = IPyNbFile.get_kernel_message


def _next_but_progress(notebook, *arguments, **options):
    while True:
        message = _next_message(notebook, *arguments, **options)
        if not message["content"].get("transient", {}).get("display_id", "").startswith(_DISPLAY):
            return message


def pytest_configure():
    IPyNbFile.get_kernel_message = _next_but_progress

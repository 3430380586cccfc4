"""One real JupyterLab on 127.0.0.1, shared by all the processes of a test run."""

import fcntl
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil

EXTENSIONS = Path(__file__).parents[2] / "widgets" / "labextensions"
_SETTINGS = {
    # Settings are shared, so each page picks its theme through its browser's colour scheme.
    "apputils-extension/themes": {"adaptive-theme": True},
    "apputils-extension/notification": {"fetchNews": "false", "checkForUpdates": False},
    "docmanager-extension/plugin": {"autosave": False},
}
# Each page load would start these, and no test uses them.
_UNUSED = """
    apputils-extension:splash apputils-extension:announcements csvviewer-extension debugger-extension
    extensionmanager-extension help-extension htmlviewer-extension hub-extension imageviewer-extension
    logconsole-extension pluginmanager-extension running-extension settingeditor-extension terminal-extension
    workspaces-extension
"""
_PAGE = {"buildCheck": False, "disabledExtensions": {f"@jupyterlab/{name}": True for name in _UNUSED.split()}}


class Server:
    def __init__(self, record):
        self.origin = f"http://127.0.0.1:{record['port']}"
        self.token = record["token"]
        self.root = Path(record["root_dir"])
        self.pid = record["pid"]


@contextmanager
def shared_server(home):
    """The first process to come starts the server in `home`, and the last to leave ends it."""
    home.mkdir(exist_ok=True)
    visit, record = home / f"visitor-{os.getpid()}", home / "server.json"
    with _locked(home):
        if not record.exists():
            record.write_text(_start(home))
        server = Server(json.loads(record.read_text()))
        visit.touch()
    try:
        yield server
    finally:
        with _locked(home):
            visit.unlink()
            if not any(home.glob("visitor-*")):
                record.unlink()
                psutil.Process(server.pid).terminate()


@contextmanager
def _locked(home):
    with (home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _start(home):
    private, root = home / "jupyter", home / "files"
    root.mkdir(exist_ok=True)
    for plugin, settings in _SETTINGS.items():
        path = private / "lab" / "user-settings" / "@jupyterlab" / f"{plugin}.jupyterlab-settings"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(settings))
    (private / "labconfig").mkdir(exist_ok=True)
    (private / "labconfig" / "page_config.json").write_text(json.dumps(_PAGE))
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(private)) | {"JUPYTER_TOKEN": secrets.token_hex()}
    flags = [
        *("--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.expose_app_in_browser=True"),
        *("--LabApp.news_url=", "--LabApp.extension_manager=readonly", "--LabApp.cache_files=True"),
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        f"--LabApp.extra_labextensions_path={EXTENSIONS}",
        # Looking for language servers takes seconds.
        "--LanguageServerManager.autodetect=False",
        # In case the run is killed.
        "--ServerApp.shutdown_no_activity_timeout=1800",
    ]
    log = home / "server.log"
    with log.open("w") as output:
        command = [sys.executable, "-m", "jupyterlab", *flags]
        server = subprocess.Popen(command, cwd=root, env=environment, stdout=output, stderr=output)
    record = private / f"jpserver-{server.pid}.json"
    while not (record.exists() and record.read_text().endswith("}")):
        assert server.poll() is None, log.read_text()
        time.sleep(0.1)
    return record.read_text()

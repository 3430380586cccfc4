"""A real IPython kernel, driven as a notebook drives it."""

import sys
from contextlib import contextmanager

from jupyter_client import KernelManager


class Cell:
    """What a cell leaves behind: its reply, and the outputs that a notebook would save."""

    def __init__(self):
        self.reply = None
        self.outputs = []
        self.updates = []

    @property
    def ok(self):
        return self.reply["status"] == "ok"

    @property
    def text(self):
        return "\n".join(
            output.get("text") or output.get("data", {}).get("text/plain") or "\n".join(output.get("traceback", []))
            for output in self.outputs
        )

    @property
    def html(self):
        return "".join(output.get("data", {}).get("text/html", "") for output in self.outputs)


class Kernel:
    def __init__(self, manager, client):
        self.manager = manager
        self.client = client

    def run(self, code, on_update=lambda: None):
        cell = Cell()

        def receive(message):
            match message["msg_type"]:
                case "stream" | "display_data" | "execute_result" | "error":
                    cell.outputs.append(message["content"])
                case "clear_output":
                    cell.outputs.clear()
                case "update_display_data":
                    cell.updates.append(message["content"]["data"].get("text/plain"))
                    on_update()

        reply = self.client.execute_interactive(code, output_hook=receive, timeout=120, stop_on_error=False)
        cell.reply = reply["content"]
        return cell

    def value(self, expression):
        return self.run(f"print({expression}, end='')").text


@contextmanager
def running_kernel(folder):
    manager = KernelManager(ip="127.0.0.1")
    manager.kernel_spec.argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    manager.start_kernel(cwd=str(folder))
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(timeout=120)
        yield Kernel(manager, client)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)

"""The language server: `poly lsp`."""


def serve() -> int:
    """Speaks the protocol on standard input and output until the editor leaves, and gives the exit code."""
    from polynb.lsp.server import Server

    return Server().serve()

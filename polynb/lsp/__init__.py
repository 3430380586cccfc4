"""`poly lsp`: the language server."""

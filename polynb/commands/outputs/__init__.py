"""The types of what `--json` prints. They load only when a schema is asked for."""

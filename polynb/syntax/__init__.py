"""From text to a syntax tree.

decode(data: bytes) -> str | Diagnostic
parse(text: str) -> tree.Module | tuple[Diagnostic, ...]
parse_members(text: str) -> tuple[tree.Member, ...] | tuple[Diagnostic, ...]
digest(module: tree.Module) -> str       # "sha256:…", blind to comments and layout
KEYWORDS: frozenset[str]
"""

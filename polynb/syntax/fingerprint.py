"""The digest of a tree, which comments and layout do not change."""

import hashlib

import msgspec

from polynb.syntax import tree


def digest(node: tree.Node) -> str:
    """`sha256:` and the hash of the canonical JSON of `node`, a whole module or any part of one."""
    return "sha256:" + hashlib.sha256(canonical_json(node)).hexdigest()


def canonical_json(node: tree.Node) -> bytes:
    """Each node as an object with its class under `node`, without spans.

    With ASCII keys and only integers for numbers, sorting the keys is all that RFC 8785 asks for.
    """
    unfilled: list[tuple[tree.Node, dict[str, object]]] = []

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        if not isinstance(value, tree.Node):
            return value
        fields: dict[str, object] = {"node": type(value).__name__}
        unfilled.append((value, fields))
        return fields

    whole = plain(node)
    while unfilled:
        part, fields = unfilled.pop()
        for name in part.__struct_fields__:
            if name != "span":
                fields[name] = plain(getattr(part, name))
    return msgspec.json.encode(whole, order="sorted")

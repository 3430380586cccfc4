"""The digest of a tree, which comments and layout do not change."""

import hashlib

import msgspec
from msgspec.structs import asdict

from polynb.syntax import tree


def digest(node: tree.Node) -> str:
    """`sha256:` and the hash of the canonical JSON of `node`, a whole module or any part of one."""
    return "sha256:" + hashlib.sha256(canonical_json(node)).hexdigest()


def canonical_json(node: tree.Node) -> bytes:
    """Each node as an object with its class under `node`, without spans.

    With ASCII keys and only integers for numbers, sorting the keys is all that RFC 8785 asks for.
    """
    objects: dict[int, dict[str, object]] = {}

    def plain(value: object) -> object:
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        return objects[id(value)] if isinstance(value, tree.Node) else value

    for part in reversed(list(tree.walk(node))):
        fields = {name: plain(value) for name, value in asdict(part).items() if name != "span"}
        objects[id(part)] = {"node": type(part).__name__, **fields}
    return msgspec.json.encode(objects[id(node)], order="sorted")

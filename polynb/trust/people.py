"""Finds a person's private key, and signs what needs nothing else."""

from __future__ import annotations

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from polynb.trust.errors import Refusal, within
from polynb.trust.home import Folder
from polynb.trust.keyfiles import private_key
from polynb.trust.keys import Signer
from polynb.trust.manifest import Manifest
from polynb.trust.records import Member, Record, Rings, invocation_subject, sign


def now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def person_signer(manifest: Manifest, by: str | None = None, key: Folder | None = None) -> Signer:
    """`by` is a key id or a name. `key` is a path, `file:PATH` or `env:NAME`. Either one implies the other."""
    return signer_among(manifest.rings, manifest, by, key)


def signer_among(rings: Rings, manifest: Manifest, by: str | None, key: Folder | None) -> Signer:
    person = None if by is None else _named(rings, by)
    if key is None:
        person = person or _at_home(rings, manifest)
        if not os.path.lexists(key := manifest.home.key_file(person.key_id)):
            raise Refusal(f"{person.name}'s private key is not at {key}; give it with --key")
    private = _read(os.fspath(key), manifest)
    public = private.public_key()
    if agent := next((each for each in rings.agents if each.key == public), None):
        raise _an_agent(agent)
    if person and person.key != public:
        raise Refusal(f"{key} is not the private key of {person.name} ({person.key_id})")
    if (person := next((each for each in rings.people if each.key == public), None)) is None:
        raise Refusal(f"{key} is the key of nobody in the `people` ring")
    return Signer(person.key_id, private)


def _read(key: str, manifest: Manifest) -> Ed25519PrivateKey:
    if not key.startswith("env:"):
        # Unlike a path in the manifest, one that was typed is relative to the working folder.
        key = key.removeprefix("file:")
        key = f"file:{key if key.startswith('~') else os.path.abspath(key)}"
    with within("the signing key"):
        return private_key(key, manifest.root, manifest.home)


def _named(rings: Rings, by: str) -> Member:
    members = [*rings.people, *rings.agents]
    found = [each for each in members if each.key_id == by] or [each for each in members if each.name == by]
    people = [each for each in found if each in rings.people]
    if len(people) > 1:
        raise Refusal(f"{by} has several keys; give one of {_ids(people)} with --by")
    if found and not people:
        raise _an_agent(found[0])
    if not found:
        raise Refusal(f"{by!r:.80} is not in the `people` ring, which has {_ids(list(rings.people)) or 'nobody'}")
    return people[0]


def _at_home(rings: Rings, manifest: Manifest) -> Member:
    if not rings.people:
        raise Refusal("the `people` ring is empty, so nobody can sign; `poly keygen` makes a key to put in it")
    here = [each for each in rings.people if os.path.lexists(manifest.home.key_file(each.key_id))]
    if not here:
        raise Refusal(f"{manifest.home.folder / 'keys'} has no private key of the `people` ring; give one with --key")
    if len(here) > 1:
        raise Refusal(f"several people have a key here; choose one of {_ids(here)} with --by")
    return here[0]


def _an_agent(agent: Member) -> Refusal:
    return Refusal(f"{agent.key_id} is the key of the agent {agent.name}, and only a person's key counts")


def _ids(members: list[Member]) -> str:
    return ", ".join(each.key_id for each in members)


def sign_invocation(
    manifest: Manifest,
    instance: str,
    action: str,
    data: Mapping[str, Any],
    action_id: str,
    *,
    by: str | None = None,
    key: Folder | None = None,
) -> Record:
    """The `credentials` that give this one dispatch the person's claims."""
    try:
        subject = invocation_subject(instance, action, data, action_id)
    except ValueError as broken:
        raise Refusal(f"the dispatch is not JSON, so it cannot be signed: {broken}") from broken
    return sign("invocation", subject, person_signer(manifest, by, key), now())


def sign_approval(manifest: Manifest, subject: str, *, by: str | None = None, key: Folder | None = None) -> Record:
    """`subject` is an escalation's: the hash of the journal event that escalated."""
    if not isinstance(subject, str) or not subject.startswith("sha256:"):
        raise Refusal(f"an approval is for the `subject` of an escalation, not for {subject!r:.80}")
    return sign("approval", subject, person_signer(manifest, by, key), now())

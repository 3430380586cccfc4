"""Reads and writes a file of traces, in memory that does not grow with its steps."""

from __future__ import annotations

import hashlib
import os
import re
import secrets
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import msgspec
from msgspec import Struct

from polynb.learning.episodes import TOKEN, Episode, Header, Machine, Step
from polynb.learning.lines import LONGEST_LINE, decoded, numbered_lines
from polynb.trust.errors import Refusal
from polynb.trust.files import MEGABYTE, refusing

STEPS_A_LINE = 1000

_encode = msgspec.json.Encoder().encode
_TOKENS = re.compile(TOKEN.pattern.encode())


class _Line(Struct, frozen=True, omit_defaults=True):
    """An episode, or with `more` a part of one that the next line continues. The last says whether it is gapped."""

    instance: str
    machine: str
    gapped: bool
    steps: tuple[Step, ...]
    more: bool = False


class _Version(Struct):
    format: Any = None
    v: Any = None


class _LongSteps(Sequence[Step]):
    """A service's episode can be the whole journal, so its lines stay packed until they are walked."""

    def __init__(self) -> None:
        self._lines: list[tuple[int, bytes]] = []

    def add(self, count: int, line: bytes) -> None:
        self._lines.append((count, zlib.compress(line, 1)))

    def __len__(self) -> int:
        return sum(count for count, _ in self._lines)

    def __iter__(self) -> Iterator[Step]:
        return chain.from_iterable(_unpacked(packed) for _, packed in self._lines)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return tuple(self)[index]
        index, lines = range(len(self))[index], iter(self._lines)
        count, packed = next(lines)
        while index >= count:
            index -= count
            count, packed = next(lines)
        return _unpacked(packed)[index]


def _unpacked(packed: bytes) -> tuple[Step, ...]:
    return msgspec.json.decode(zlib.decompress(packed), type=_Line).steps


def read_traces(path: Path) -> tuple[Header, Iterator[Episode]]:
    """The episodes are read as they are asked for. Walk their steps in order: indexing a long episode is slow."""
    lines = numbered_lines(path)
    number, line = next(lines, (0, b""))
    if not number:
        raise Refusal(f"{path} is empty; `poly export traces` writes traces")
    found = decoded(path, number, line, _Version, "the header of traces")
    if found.format != "polynb.traces":
        raise Refusal(f"{path}: line {number} is not the header of traces; `poly export traces` writes them")
    if found.v != 1:
        raise Refusal(f"{path} has traces of format {found.v!r:.20}, and this polynb reads format 1")
    header = decoded(path, number, line, Header, "the header of traces")
    return header, _episodes(path, header, lines)


def _episodes(path: Path, header: Header, lines: Iterator[tuple[int, bytes]]) -> Iterator[Episode]:
    episodes = steps = 0
    long, continued = _LongSteps(), None
    for number, text in lines:
        line = decoded(path, number, text, _Line, "an episode")
        if line.machine not in header.machines:
            raise Refusal(f"{path}: line {number} is of the machine {line.machine!r:.80}, which the header lacks")
        if continued not in (None, line.instance):
            raise Refusal(f"{path}: line {number} does not continue the episode before it")
        steps += len(line.steps)
        its_steps = line.steps
        if line.more or continued is not None:
            long.add(len(line.steps), text)
            if line.more:
                continued = line.instance
                continue
            its_steps, long, continued = cast("tuple[Step, ...]", long), _LongSteps(), None
        episodes += 1
        yield Episode(line.instance, line.machine, line.gapped, its_steps)
    if (episodes, steps) != (header.episodes, header.steps):
        raise Refusal(
            f"{path} was cut short or edited: its header counts {header.episodes:,} episodes and {header.steps:,} "
            f"steps, and it has {episodes:,} and {steps:,}"
        )


def write_traces(
    path: Path, machines: Mapping[str, Machine], episodes: Iterable[Episode], omitted: Mapping[str, int] = {}
) -> Header:
    """The file is new, and whole or not there."""
    with spooling(path) as spool:
        for episode in episodes:
            spool.add(episode)
        return spool.publish(machines, omitted)


@contextmanager
def spooling(path: Path) -> Iterator[Spool]:
    if os.path.lexists(path):
        raise _taken(path)
    with refusing(path, "written"):
        # Beside the result, as the usual temporary folder may be in memory. No folder is made until all is well.
        folder = next(each for each in path.absolute().parents if each.exists())
        with tempfile.TemporaryFile(dir=folder) as file:
            yield Spool(path, file)


def _taken(path: Path) -> Refusal:
    return Refusal(f"{path} exists, and is left as it is; choose another name")


class _Placed(NamedTuple):
    likeness: bytes  # a digest of the episode without its tokens
    instance: str
    start: int
    end: int


class Spool:
    """Gathers episodes in a file with no name. The header, which counts them, can then go first."""

    def __init__(self, path: Path, file: IO[bytes]) -> None:
        self._path, self._file = path, file
        self._placed: list[_Placed] = []
        self._steps = self._start = self._end = 0
        self._likeness = hashlib.sha256()

    def add(self, episode: Episode, *, more: bool = False) -> None:
        """With `more`, the next call continues this episode."""
        self._write(episode, tuple(episode.steps), more)
        if not more:
            self._placed.append(_Placed(self._likeness.digest(), episode.instance, self._start, self._end))
            self._start, self._likeness = self._end, hashlib.sha256()

    def shuffle(self) -> None:
        """Into an order that tells nothing of ids or times, and is the same for like runs but for their tokens."""
        self._placed.sort()

    def _write(self, episode: Episode, steps: tuple[Step, ...], more: bool) -> None:
        if len(steps) <= STEPS_A_LINE:
            line = _encode(_Line(episode.instance, episode.machine, episode.gapped, steps, more)) + b"\n"
            if len(line) <= LONGEST_LINE:
                self._end += self._file.write(line)
                self._likeness.update(_TOKENS.sub(b"", line))
                self._steps += len(steps)
                return
            if len(steps) < 2:
                raise Refusal(f"a step of {episode.machine} is larger than the limit of {LONGEST_LINE // MEGABYTE} MB")
        half = len(steps) // 2
        self._write(episode, steps[:half], True)
        self._write(episode, steps[half:], more)

    def publish(self, machines: Mapping[str, Machine], omitted: Mapping[str, int]) -> Header:
        header = Header("polynb.traces", 1, dict(sorted(machines.items())), len(self._placed), self._steps, {**omitted})
        self._file.flush()
        self._path.parent.mkdir(parents=True, exist_ok=True)
        draft = self._path.with_name(f".{secrets.token_hex(8)}.draft")
        try:
            with draft.open("xb") as out:
                out.write(_encode(header) + b"\n")
                for *_, start, end in self._placed:
                    for at in range(start, end, MEGABYTE):
                        out.write(os.pread(self._file.fileno(), min(MEGABYTE, end - at), at))
                out.flush()
                os.fsync(out.fileno())
            _claim(self._path, draft)
        finally:
            draft.unlink(missing_ok=True)
        return header


def _claim(path: Path, draft: Path) -> None:
    """A rename alone would replace a file that appeared meanwhile, and not every disk has hard links."""
    try:
        path.touch(exist_ok=False)
    except FileExistsError:
        raise _taken(path) from None
    try:
        draft.replace(path)
    except OSError:
        path.unlink()
        raise

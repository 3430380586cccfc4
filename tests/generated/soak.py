"""Compares the two checkers on many generated programs: `python -m tests.generated.soak COUNT`."""

import argparse
import sys
import time
import traceback
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import partial
from pathlib import Path

from msgspec import structs

from tests.generated.comparison import Comparison, compare
from tests.generated.programs import program_from_seed
from tests.generated.shrink import shrink
from tests.generated.tainted import tainted_program
from tests.generated.talking import talking_program

ROUND = 250  # programs between lines of progress; each round has new worker processes


def attempt(sample):
    try:
        return compare(sample)
    except Exception as error:
        return Comparison(frozenset(), (f"crashed with {type(error).__name__}: {traceback.format_exc()}",))


def attempt_seed(generate, seed):
    return attempt(generate(seed))


def attempt_all(generate, seeds, jobs):
    try:
        with ProcessPoolExecutor(jobs) as pool:
            return list(pool.map(partial(attempt_seed, generate), seeds))
    except BrokenProcessPool:
        # A fault in native code takes its worker with it, so halve the list to find the program at fault.
        if len(seeds) == 1:
            return [Comparison(frozenset(), ("died: the process was killed",))]
        middle = len(seeds) // 2
        return attempt_all(generate, seeds[:middle], jobs) + attempt_all(generate, seeds[middle:], jobs)


def kind_of(comparison):
    return comparison.differences[0].partition(":")[0] if comparison.differences else None


def save(sample, comparison, arguments, stem):
    if arguments.shrink and kind_of(comparison) != "died":
        kind = kind_of(comparison)
        text = shrink(sample.text, lambda text: kind_of(attempt(structs.replace(sample, text=text))) == kind)
        sample = structs.replace(sample, text=text)
        comparison = attempt(sample)
    path = arguments.failures / f"{stem}-{sample.seed}.poly"
    path.parent.mkdir(parents=True, exist_ok=True)
    remarks = "".join(f"// {line}\n" for line in "\n".join(comparison.differences).splitlines())
    path.write_text(sample.text + remarks, encoding="utf-8")
    print(f"{path}: {comparison.differences[0].splitlines()[0][:200]}", flush=True)


def main(argv=None):
    parser = argparse.ArgumentParser(prog="python -m tests.generated.soak", description=__doc__)
    parser.add_argument("count", type=int, help="how many programs")
    parser.add_argument("--start", type=int, default=0, metavar="SEED", help="the first program's seed")
    parser.add_argument("--talking", action="store_true", help="children, configurations and channels")
    parser.add_argument("--tainted", action="store_true", help="programs that move the data of sources")
    parser.add_argument("--jobs", type=int, default=1, help="worker processes")
    parser.add_argument("--failures", type=Path, default=Path(".poly/soak"), help="where failing programs are saved")
    parser.add_argument("--shrink", action="store_true", help="cut each failing program down before saving it")
    arguments = parser.parse_args(argv)

    stem = "talking" if arguments.talking else "tainted" if arguments.tainted else "seed"
    generate = {"talking": talking_program, "tainted": tainted_program, "seed": program_from_seed}[stem]
    seeds = range(arguments.start, arguments.start + arguments.count)
    reached, failures, transitions, started = Counter(), Counter(), 0, time.monotonic()
    first = {}
    for done in range(0, len(seeds), ROUND):
        some = seeds[done : done + ROUND]
        for seed, comparison in zip(some, attempt_all(generate, some, arguments.jobs), strict=True):
            reached.update(comparison.reached)
            first = dict.fromkeys(comparison.reached, seed) | first
            transitions += comparison.transitions
            if comparison.differences:
                failures[kind_of(comparison)] += 1
                save(generate(seed), comparison, arguments, stem)
        seconds = time.monotonic() - started
        print(f"{done + len(some):,} programs, {failures.total():,} failed, {seconds:.0f} s", flush=True)

    print(f"\n{transitions:,} transitions. Programs that reached each result:")
    for name, count in sorted(reached.items()):
        print(f"{count:8,}  {name} (first: seed {first[name]})")
    for kind, count in failures.most_common():
        print(f"{count:8,}  FAILED: {kind}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

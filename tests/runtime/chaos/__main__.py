"""Runs the chaos test on a server of its own. It exits with 1, and keeps the workers' logs, if a check fails."""

import argparse
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from tests.runtime.chaos.checks import CHECKS, faults_in, figures_of
from tests.runtime.chaos.running import Run, Sizes
from tests.support.postgres import Postgres


def main():
    parser = argparse.ArgumentParser("python -m tests.runtime.chaos", description=__doc__)
    for name, default in Sizes._field_defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default, help=f"by default {default}")
    sizes = Sizes(**vars(parser.parse_args()))
    if min(sizes) < 0 or not (sizes.workers and sizes.lease):
        parser.error("no size may be negative, and --workers and --lease must be above 0")
    if sizes.effects < 20 * (sizes.kills + sizes.restarts + 1):
        parser.error("each kill and restart needs work to fall in: give 20 effects for each, and 20 more")
    folder = Path(tempfile.mkdtemp(prefix="polynb-chaos-"))
    with closing(Postgres(durable=True)) as server:
        evidence = Run(folder, server, sizes).evidence()
    for name, figure in figures_of(evidence).items():
        print(f"{name}: {figure}")
    faults = faults_in(evidence)
    for check in CHECKS:
        found = faults.get(check.__name__, [])
        print(f"{f'FAILS {len(found)} times' if found else 'holds'}: {check.__name__.replace('_', ' ')}")
        print(*(f"  {fault}\n" for fault in found[:5]), sep="", end="")
    if faults:
        sys.exit(f"the workers' logs are in {folder}")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()

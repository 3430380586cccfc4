"""`poly upgrade`: joins the runtime's move to the checker's searches."""

from __future__ import annotations

from contextlib import closing

from polynb.admission.upgrade_reach import Reach
from polynb.checker.options import Options
from polynb.runtime import upgrade as moving
from polynb.runtime.journal.builds import kept_builds
from polynb.runtime.kernel import Kernel
from polynb.runtime.loading.builds import Trusted


def upgrade(kernel: Kernel, trusted: Trusted, options: Options, *, dry_run: bool = False) -> moving.Upgraded:
    with closing(kernel.store.reader()) as shelf:
        reach = Reach(kernel.build, options)
        return moving.upgrade(kernel, kept_builds(shelf, trusted), reach.holds, dry_run=dry_run)

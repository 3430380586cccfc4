"""The shop of copies-3.poly with any number of orders, and what the engine alone spends on it."""

import time

from tests.support.known_answers import CASES

REPEATS = 3


def copies(orders):
    text = (CASES / "compose" / "copies-3.poly").read_text(encoding="utf-8")
    return text.replace("order[3]", f"order[{orders}]").replace("transit 3", f"transit {orders}")


def system_of(source):
    """For the engine: the program's configuration if it has one, or else its one machine."""
    # Imported late: a child's peak memory is never less than that of the process that started it.
    from polynb.compiler import Source, compile_sources
    from polynb.encoding.main_search import MainSearch
    from polynb.encoding.together.configuration import ConfigurationSearch
    from polynb.model.domains import Environment
    from polynb.model.plans import plans

    model = compile_sources([Source("bench.poly", source)]).model
    for plan in plans(model, model.modules[0]):
        return ConfigurationSearch(model, plan).system
    [machine] = model.machines.values()
    return MainSearch(model, Environment(model, machine, None)).system


def engine_alone(orders):
    """States, steps, the least CPU seconds of the optimised search, and the bytes of its states and table."""
    from polynb.engine.search import Search

    seconds = []
    for _ in range(REPEATS):
        search = Search(system_of(copies(orders)))
        search.optimise()
        started = time.process_time()
        search.run()
        seconds.append(time.process_time() - started)
    return search.count, search.transitions, min(seconds), search.store.used_bytes

"""The shop of copies-3.poly with any number of orders, and what the engine alone spends on it."""

import time

from tests.support.known_answers import CASES

REPEATS = 3


def copies(orders):
    text = (CASES / "compose" / "copies-3.poly").read_text(encoding="utf-8")
    return text.replace("order[3]", f"order[{orders}]").replace("transit 3", f"transit {orders}")


def engine_alone(orders):
    """States, steps, the least CPU seconds of the optimised search, and the bytes of its states and table."""
    # Imported late: a child's peak memory is never less than that of the process that started it.
    from polynb.compiler import Source, compile_sources
    from polynb.encoding.together.configuration import ConfigurationSearch
    from polynb.engine.search import Search
    from polynb.model.plans import plans

    model = compile_sources([Source("copies.poly", copies(orders))]).model
    [plan] = plans(model, model.modules[0])
    seconds = []
    for _ in range(REPEATS):
        search = Search(ConfigurationSearch(model, plan).system)
        search.optimise()
        started = time.process_time()
        search.run()
        seconds.append(time.process_time() - started)
    return search.count, search.transitions, min(seconds), search.store.used_bytes

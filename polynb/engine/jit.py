"""Compiles LLVM text to functions that Python can call."""

from __future__ import annotations

import ctypes
import sys
import threading
import weakref
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

from polynb.engine.assembly import DECLARATIONS
from polynb.engine.memory import require_headroom

# LLVM aborts the process when an allocation fails, so its needs are checked beforehand.
_LIBRARY_BYTES = 200 * 2**20
_BYTES_A_CHARACTER = {False: 40, True: 150}
_WORKING_BYTES = 8 * 2**20
_BACKGROUND_CHARACTERS = 200_000


def _close(engine: Any, context: Any) -> None:
    engine.close()
    context.close()


class Compiled:
    def __init__(self, engine: Any, context: Any) -> None:
        self._engine = engine
        # The cycle collector finalises in any order, and LLVM crashes if a context goes before its engine.
        weakref.finalize(self, _close, engine, context).atexit = False
        self._functions: dict[str, Callable[..., int]] = {}

    def call(self, name: str, *arguments: int) -> int:
        """Releases the GIL while it runs."""
        if name not in self._functions:
            prototype = ctypes.CFUNCTYPE(ctypes.c_int64, *[ctypes.c_int64] * len(arguments))
            self._functions[name] = prototype(self._engine.get_function_address(name))
        return self._functions[name](*arguments)


@cache
def _llvm() -> Any:
    require_headroom(_LIBRARY_BYTES, resident=_LIBRARY_BYTES // 4)
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    return llvm


@lru_cache(maxsize=32)
def compile_text(text: str, optimised: bool) -> Compiled:
    llvm = _llvm()
    require_headroom(_WORKING_BYTES + len(text) * _BYTES_A_CHARACTER[optimised])
    target = llvm.Target.from_default_triple()
    # LLVM's quick instruction selector gives up on each call in the large code model, which is a JIT's default.
    # The small one needs code and tables close together, and llvmlite's memory manager reserves one block for both.
    small = not optimised and target.triple.startswith("x86_64") and sys.platform == "linux"
    # Setting up for this very processor takes milliseconds, which plain code would not win back.
    host = {"cpu": llvm.get_host_cpu_name(), "features": llvm.get_host_cpu_features().flatten()} if optimised else {}
    model = {"codemodel": "small", "reloc": "pic"} if small else {}
    machine = target.create_target_machine(opt=2 * optimised, jit=True, **host, **model)
    context = llvm.create_context()
    module = llvm.parse_assembly(text + DECLARATIONS, context)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    if optimised:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        tuning.loop_vectorization = tuning.slp_vectorization = False
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
    engine = llvm.create_mcjit_compiler(module, machine, use_lmm=small or None)
    engine.finalize_object()
    return Compiled(engine, context)


def optimise(text: str, tick: Callable[[], None]) -> Compiled:
    """A long compilation runs on a thread, so that `tick` can report progress and stop the wait."""
    if len(text) > _BACKGROUND_CHARACTERS:
        require_headroom(_LIBRARY_BYTES + len(text) * _BYTES_A_CHARACTER[True])
        thread = threading.Thread(target=compile_text, args=(text, True))
        thread.start()
        while thread.is_alive():
            thread.join(0.05)
            tick()
    return compile_text(text, True)

"""What every task's kernels share at run time: the instruction set, and scratch memory."""

from libc.stdlib cimport calloc, free

import os

from pymagic.core.errors import InputError

cdef extern from "dispatch.h":
    int pm_widest_isa()

cdef enum:
    IDLE_ARENAS = 16
    IDLE_BYTES = 32 << 20

cdef int level = pm_widest_isa()
cdef pm_arena *idle[IDLE_ARENAS]  # guarded by the GIL
cdef int idle_count = 0


def available_isas():
    """Return the instruction sets that this machine can run, narrowest first."""
    return ("baseline", "avx2", "avx512")[: pm_widest_isa() + 1]


def isa():
    """Return the instruction set in use: "avx512", "avx2" or "baseline"."""
    return available_isas()[level]


def use_isa(name):
    """Run every kernel with this instruction set from now on."""
    global level
    names = available_isas()
    if name not in names:
        raise InputError(f"PYMAGIC_ISA is {name!r}, but this machine runs {', '.join(names)}")
    level = names.index(name)


cdef int isa_level() noexcept nogil:
    return level


cdef pm_arena *borrow_arena() except NULL:
    global idle_count
    if idle_count:
        idle_count -= 1
        return idle[idle_count]
    cdef pm_arena *arena = <pm_arena *> calloc(1, sizeof(pm_arena))
    if arena == NULL:
        raise MemoryError
    return arena


cdef void return_arena(pm_arena *arena) noexcept:
    global idle_count
    if idle_count < IDLE_ARENAS:
        pm_arena_trim(arena, IDLE_BYTES)
        idle[idle_count] = arena
        idle_count += 1
    else:
        pm_arena_trim(arena, 0)
        free(arena)


if os.environ.get("PYMAGIC_ISA"):
    use_isa(os.environ["PYMAGIC_ISA"].lower())

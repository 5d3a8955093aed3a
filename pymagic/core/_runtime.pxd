cdef extern from "arena.h" nogil:
    ctypedef struct pm_arena:
        pass
    void pm_arena_reset(pm_arena *arena)
    void pm_arena_trim(pm_arena *arena, size_t most)

cdef int isa_level() noexcept nogil
cdef pm_arena *borrow_arena() except NULL
cdef void return_arena(pm_arena *arena) noexcept

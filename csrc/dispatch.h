/* Run-time choice among the instruction sets that the kernels are compiled for.
 *
 * Every kernel source is compiled once per set, with PM_ISA defined as its name. A task exports
 * one table of function pointers per set:
 *
 *     in its header:   PM_DECLARE_VARIANTS(pm_align_kernels, pm_align)
 *     in one source:   const pm_align_kernels PM_VARIANT(pm_align) = {...};
 *     in its .pyx:     pm_align_for(isa_level())
 */
#ifndef PM_DISPATCH_H
#define PM_DISPATCH_H

enum { PM_BASELINE, PM_AVX2, PM_AVX512 };

#define PM_PASTE_(a, b) a##_##b
#define PM_PASTE(a, b) PM_PASTE_(a, b)
#define PM_VARIANT(name) PM_PASTE(name, PM_ISA)

/* setup.py builds the sets up to PM_WIDEST_BUILT for x86-64, and the baseline for all else. */
#if defined(__x86_64__) && PM_WIDEST_BUILT == 2
#define PM_BUILT(name) name##_baseline, name##_avx2, name##_avx512
#elif defined(__x86_64__) && PM_WIDEST_BUILT == 1
#define PM_BUILT(name) name##_baseline, name##_avx2
#else
#define PM_BUILT(name) name##_baseline
#endif

#define PM_DECLARE_VARIANTS(type, name)                                                          \
    extern const type PM_BUILT(name);                                                            \
    static inline const type *name##_for(int level) {                                            \
        const type *const built[] = {PM_BUILT(&name)};                                           \
        return built[level];                                                                     \
    }

/* The widest set that was built, and that both the processor and the operating system support. */
static inline int pm_widest_isa(void) {
#if defined(__x86_64__) && PM_WIDEST_BUILT
    if (!(__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
          __builtin_cpu_supports("bmi2")))
        return PM_BASELINE;
#ifndef PM_EMULATE_AVX512
    if (!(__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")))
        return PM_AVX2;
#endif
    return PM_WIDEST_BUILT;
#else
    return PM_BASELINE;
#endif
}

#endif

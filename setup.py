"""Build the extensions: Cython glue once, and each task's C kernels once per instruction set."""

import os
import sysconfig
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# A task's package, and the folder of its kernels.
KERNELS = {"align": "csrc/align", "rna": "csrc/grammar", "label": "csrc/chain"}
KERNELS["network"] = "csrc/network"

AVX2 = ["-mavx2", "-mfma", "-mbmi2"]
VARIANTS = {"baseline": ["-DPM_VECTOR_BYTES=16"]}
if sysconfig.get_platform().endswith("x86_64"):
    VARIANTS["avx2"] = ["-DPM_VECTOR_BYTES=32", *AVX2]
    VARIANTS["avx512"] = ["-DPM_VECTOR_BYTES=64", *AVX2]
    VARIANTS["avx512"] += ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]

MACROS = [("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION")]
if len(VARIANTS) > 1:
    MACROS.append(("PM_X86_VARIANTS", "1"))
    # Lets a processor that has only AVX2 test the 64-byte kernels.
    if os.environ.get("PYMAGIC_EMULATE_AVX512"):
        VARIANTS["avx512"] = ["-DPM_VECTOR_BYTES=64", "-Wno-psabi", *AVX2]
        MACROS.append(("PM_EMULATE_AVX512", "1"))

KERNEL_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno"]
KERNEL_FLAGS += ["-fvisibility=hidden", "-Wall", "-Wextra"]


def files(folder, pattern):
    return sorted(str(path) for path in Path(folder).glob(pattern))


def extension(source):
    """Describe one .pyx file; a task's `_kernels.pyx` also links that task's kernels."""
    path = Path(source)
    depends = files("csrc", "*.h")
    if path.stem == "_kernels":
        depends += files(KERNELS[path.parent.name], "**/*.[ch]")
    return Extension(
        ".".join(path.with_suffix("").parts),
        [source],
        include_dirs=["csrc", numpy.get_include()],
        define_macros=MACROS,
        extra_compile_args=["-O2", "-g0"],
        libraries=["m"],
        depends=depends,
    )


class BuildVariants(build_ext):
    """Compile the kernels of an extension for every instruction set, then build as usual."""

    def build_extension(self, ext):
        sources = sorted({name for name in ext.depends if name.endswith(".c")})
        newest = max(os.path.getmtime(name) for name in ext.depends)

        def compile_variant(job):
            source, variant = job
            folder = os.path.join(self.build_temp, variant)
            (target,) = self.compiler.object_filenames([source], output_dir=folder)
            if self.force or not os.path.exists(target) or os.path.getmtime(target) < newest:
                self.compiler.compile(
                    [source],
                    output_dir=folder,
                    macros=[*MACROS, ("PM_ISA", variant)],
                    include_dirs=["csrc"],
                    extra_postargs=KERNEL_FLAGS + VARIANTS[variant],
                )
            return target

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            jobs = [(source, variant) for source in sources for variant in VARIANTS]
            ext.extra_objects = list(pool.map(compile_variant, jobs))
        super().build_extension(ext)


setup(
    ext_modules=cythonize(
        [extension(source) for source in files("pymagic", "**/*.pyx")],
        build_dir="build/cython",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "cdivision": True,
        },
    ),
    cmdclass={"build_ext": BuildVariants},
)

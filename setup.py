"""Build the extensions: Cython glue once, and each task's C kernels once per instruction set.

These variables are for checking the kernels; docs/contributing.md uses them.

PYMAGIC_CFLAGS          flags that come last, and so override the ones here
PYMAGIC_WIDEST          the widest instruction set to build: baseline, avx2 or avx512
PYMAGIC_EMULATE_AVX512  build the 64-byte kernels from AVX2 instructions
"""

import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# Each module of Cython that calls kernels, and the folder of those kernels.
KERNELS = {
    "pymagic/dp/_alignment.pyx": "csrc/align",
    "pymagic/dp/_grammar.pyx": "csrc/grammar",
    "pymagic/dp/_chain.pyx": "csrc/chain",
    "pymagic/dp/_multiple.pyx": "csrc/multiple",
    "pymagic/nn/_kernels.pyx": "csrc/network",
}

AVX2 = ["-mavx2", "-mfma", "-mbmi2"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
VARIANTS = {
    "baseline": ["-DPM_VECTOR_BYTES=16"],
    "avx2": ["-DPM_VECTOR_BYTES=32", *AVX2],
    "avx512": ["-DPM_VECTOR_BYTES=64", *AVX512],
}
WIDEST = list(VARIANTS).index(os.environ.get("PYMAGIC_WIDEST", "avx512"))

MACROS = [("NPY_NO_DEPRECATED_API", "NPY_2_0_API_VERSION"), ("PM_WIDEST_BUILT", str(WIDEST))]
if os.environ.get("PYMAGIC_EMULATE_AVX512"):
    VARIANTS["avx512"] = ["-DPM_VECTOR_BYTES=64", "-Wno-psabi", *AVX2]
    MACROS.append(("PM_EMULATE_AVX512", "1"))

# CFLAGS comes before these, so that the -O2 which conda and distributions set there does not win.
LAST_FLAGS = shlex.split(os.environ.get("PYMAGIC_CFLAGS", ""))
KERNEL_FLAGS = ["-std=c11", "-O3", "-g0", "-ffp-contract=fast", "-fno-math-errno"]
KERNEL_FLAGS += ["-D_DEFAULT_SOURCE", "-fvisibility=hidden", "-Wall", "-Wextra", *LAST_FLAGS]
GLUE_FLAGS = ["-O2", "-g0", *LAST_FLAGS, "-Wno-error"]  # its warnings come and go with Cython


def variants_for(compiler):
    """Return the flags of each variant that a compiler's command line is to build.

    The target decides, not this machine. On macOS `-arch` names it, twice in a universal build,
    whose wider variants are then compiled for its x86-64 half alone.
    """
    named = re.findall(r"-arch +(\S+)", os.environ.get("ARCHFLAGS") or " ".join(compiler))
    if named:
        x86, only = "x86_64" in named, ["-arch", "x86_64"] if len(set(named)) > 1 else []
    else:
        macros = subprocess.check_output([*compiler, "-dM", "-E", "-x", "c", os.devnull])
        x86, only = b"__x86_64__" in macros, []
    wider = list(VARIANTS)[1 : WIDEST + 1] if x86 else []
    return {"baseline": VARIANTS["baseline"]} | {name: VARIANTS[name] + only for name in wider}


def files(folder, pattern):
    return sorted(str(path) for path in Path(folder).glob(pattern))


def extension(source):
    """Describe one .pyx file, with any kernels that it links."""
    path = Path(source)
    depends = files("csrc", "*.h")
    if source in KERNELS:
        depends += files(KERNELS[source], "**/*.[ch]")
    return Extension(
        ".".join(path.with_suffix("").parts),
        [source],
        include_dirs=["csrc", numpy.get_include()],
        define_macros=MACROS,
        extra_compile_args=GLUE_FLAGS,
        libraries=["m"],
        depends=depends,
    )


class BuildVariants(build_ext):
    """Compile the kernels of an extension for every instruction set, then build as usual."""

    def build_extensions(self):
        self.variants = variants_for(self.compiler.compiler_so)
        self.parallel = self.parallel or True
        super().build_extensions()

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
                    extra_postargs=KERNEL_FLAGS + self.variants[variant],
                )
            return target

        with ThreadPoolExecutor(os.process_cpu_count()) as pool:
            jobs = [(source, variant) for source in sources for variant in self.variants]
            ext.extra_objects = list(pool.map(compile_variant, jobs))
        super().build_extension(ext)


if __name__ == "__main__":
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

"""Parse the kernels with GCC and Clang, for x86-64 and Arm, and fail on any warning.

    python -m scripts.check_warnings ["COMPILER FLAGS" ...]

It generates no code, and so misses the warnings of GCC's optimiser. .ci/run catches those, by a
build with -Werror.
"""

import shlex
import shutil
import subprocess
import sys

import setup

ARM = "aarch64-linux-gnu"
# Each compiler, and the programs that it needs: Clang takes Arm's C library from the cross GCC.
COMPILERS = {
    "gcc": ["gcc"],
    "clang": ["clang"],
    f"{ARM}-gcc": [f"{ARM}-gcc"],
    f"clang --target={ARM}": ["clang", f"{ARM}-gcc"],
}


def installed() -> list[str]:
    found = [name for name, programs in COMPILERS.items() if all(map(shutil.which, programs))]
    for name in sorted(COMPILERS.keys() - found):
        print(f"{name}: skipped, since it is not installed")
    return found


def main(compilers: list[str]) -> int:
    flags = [*setup.KERNEL_FLAGS, *(f"-D{name}={value}" for name, value in setup.MACROS)]
    flags += ["-Werror", "-fsyntax-only", "-Icsrc", *setup.files("csrc", "**/*.c")]
    failures = 0
    for compiler in compilers:
        command = shlex.split(compiler)
        for variant, own in setup.variants_for(command).items():
            failed = subprocess.call([*command, f"-DPM_ISA={variant}", *own, *flags])
            print(f"{compiler}, {variant}: {'FAILED' if failed else 'no warnings'}", flush=True)
            failures += bool(failed)
    return failures


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or installed()))

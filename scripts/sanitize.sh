#!/usr/bin/env bash
# Run the tests under AddressSanitizer and UndefinedBehaviorSanitizer; arguments go to pytest.
# The manual's shell examples are left out: they train on whole families, for many minutes each.
# It builds with GCC, and $PYTHON needs the extra `test`.
source "$(dirname "$0")/copy.sh"
enter_copy "$PWD/build/sanitized"

# Instrumented code is slow to compile, so optimise it little, and leave out what cannot run here.
[[ -n ${PYMAGIC_EMULATE_AVX512:-} ]] || grep -qw avx512f /proc/cpuinfo || export PYMAGIC_WIDEST=avx2
CC=gcc CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=undefined" PYMAGIC_CFLAGS=-O1 \
    "$python" setup.py -q build_ext -i

# Python is not built with the runtime, which must therefore be loaded first, with the C++ library
# whose exceptions it intercepts. Python keeps memory until it exits, so leaks are not reported.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc PYTHONPATH=$PWD \
    "$python" -m pytest --capture=sys --deselect tests/test_docs.py::test_shell_examples_run "$@"

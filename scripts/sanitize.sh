#!/usr/bin/env bash
# Run the tests under AddressSanitizer and UndefinedBehaviorSanitizer; arguments go to pytest.
# It builds a copy of the tree with GCC, so the usual build stays as it is. $PYTHON needs the
# extra `test`, Cython and setuptools.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$(command -v "${PYTHON:-python3}")
[[ $python == /* ]] || python=$PWD/$python

copy=$PWD/build/sanitized/pymagic
mkdir -p "$copy"
git ls-files -z --cached --others --exclude-standard | tar -c --null -T - | tar -x -C "$copy"
[[ ! -d ../shared ]] || ln -sfn "$(realpath ../shared)" "$copy/../shared"
cd "$copy"

export CC=gcc CFLAGS="-fsanitize=address,undefined -fno-sanitize-recover=undefined"
"$python" setup.py -q build_ext -i

# Python is not built with the runtime, which must therefore be loaded first, with the C++ library
# whose exceptions it intercepts. Python keeps memory until it exits, so leaks are not reported.
LD_PRELOAD="$(gcc -print-file-name=libasan.so) $(gcc -print-file-name=libstdc++.so)" \
    ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc PYTHONPATH=$copy \
    "$python" -m pytest --capture=sys "$@"

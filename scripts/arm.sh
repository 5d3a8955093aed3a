#!/usr/bin/env bash
# Cross-compile for 64-bit Arm, with warnings as errors, and run the kernels' tests under QEMU in
# Debian's arm64 Python. Arguments go to pytest in place of that list of tests.
#
# It needs Debian's gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user, and a $PYTHON with
# the extra `test`. All that it downloads stays in build/arm, and it needs no root.
source "$(dirname "$0")/copy.sh"
arm=$PWD/build/arm
root=$arm/root

if [[ ! -d $root ]]; then
    mkdir -p "$arm"/apt/{lists,archives}/partial
    touch "$arm/apt/status"
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Debug::NoLocking=1
        -o "Dir::State=$arm/apt" -o "Dir::State::status=$arm/apt/status" -o "Dir::Cache=$arm/apt")
    "${apt[@]}" update
    "${apt[@]}" install --download-only --no-install-recommends python3 libpython3-dev libstdc++6
    for package in "$arm"/apt/archives/*.deb; do dpkg -x "$package" "$root.part"; done
    [[ -e $root.part/lib ]] || ln -s usr/lib "$root.part/lib"
    mv "$root.part" "$root"
fi
version=$(readlink "$root/usr/bin/python3")
version=${version#python}

wanted=$("$python" -c 'import tomllib
print(*tomllib.load(open("pyproject.toml", "rb"))["project"]["dependencies"], "pytest", sep="\n")')
if ! cmp -s - "$arm/site/requirements.txt" <<<"$wanted"; then
    rm -rf "$arm/site"
    "$python" -m pip install --quiet --target "$arm/site" --python-version "$version" \
        --platform manylinux2014_aarch64 --platform manylinux_2_28_aarch64 --only-binary :all: \
        -r /dev/stdin <<<"$wanted"
    echo "$wanted" >"$arm/site/requirements.txt"
fi

# With -0 this file is sys.executable, so that the tests' own subprocesses are emulated too.
cat >"$arm/python" <<END
#!/bin/sh
PYTHONHOME='$root/usr' PYTHONPATH='$arm/pymagic:$arm/site' \\
    exec qemu-aarch64 -cpu cortex-a72 -L '$root' -0 "\$0" '$root/usr/bin/python3' "\$@"
END
chmod +x "$arm/python"

enter_copy "$arm"
compiler=${CC:-aarch64-linux-gnu-gcc}
CC=$compiler LDSHARED="$compiler -shared" SETUPTOOLS_EXT_SUFFIX=.so PYMAGIC_CFLAGS=-Werror \
    CFLAGS="-DNDEBUG -I$root/usr/include/python$version -I$arm/site/numpy/_core/include -idirafter $root/usr/include" \
    "$python" setup.py -q build_ext -i

# The three tests left out take minutes under emulation.
(($#)) || set -- tests/test_contract.py tests/{label,rna}/test_kernels.py \
    tests/align/test_{best,sums,local,network_kinds}.py -k "not (ten_million or five_thousand or long_protein)"
OPENBLAS_NUM_THREADS=1 "$arm/python" -m pytest "$@"

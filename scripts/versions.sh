#!/usr/bin/env bash
# scripts/versions.sh oldest|newest [pytest arguments]
# Build and test with the oldest libraries that pyproject.toml allows, or with the newest that
# $PYTHON can have. $EXTRAS names the extras to include.
source "$(dirname "$0")/copy.sh"
age=${1:-}
[[ $age == oldest || $age == newest ]] || { echo "usage: $0 oldest|newest" >&2 && exit 2; }
shift

folder=$PWD/build/$age
"$python" -m venv --clear "$folder/venv"
enter_copy "$folder"
rm -rf build
python=$folder/venv/bin/python

"$python" - "$age" "${EXTRAS:-test,plot,dask}" >"$folder/requirements.txt" <<'END'
import sys, tomllib

settings = tomllib.load(open("pyproject.toml", "rb"))
wanted = settings["build-system"]["requires"] + settings["project"]["dependencies"]
for extra in sys.argv[2].split(","):
    wanted += settings["project"]["optional-dependencies"][extra]
for line in wanted:
    if not line.startswith("pymagic"):
        print(line.replace(">=", "==", 1) if sys.argv[1] == "oldest" else line)
END
"$python" -m pip install --quiet --upgrade --prefer-binary -r "$folder/requirements.txt"
"$python" -m pip install --quiet --no-build-isolation --no-deps -e .
"$python" -V
"$python" -m pip freeze --all | grep -iwFf <(grep -o '^[A-Za-z0-9-]*' "$folder/requirements.txt")
"$python" -m pytest "$@"

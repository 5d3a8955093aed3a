# Sourced by the scripts that build a copy of the tree, so that the usual build stays as it is.
# It sets $python from $PYTHON, and gives enter_copy.
set -euo pipefail
python=$(command -v "${PYTHON:-python3}")
[[ $python == /* ]] || python=$PWD/$python
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Copy what git tracks or could track to FOLDER/pymagic, and go there. Of an earlier copy only
# build/ stays, so that a second run compiles only what has changed.
enter_copy() {
    local copy=$1/pymagic
    mkdir -p "$copy"
    find "$copy" -mindepth 1 -maxdepth 1 ! -name build -exec rm -rf {} +
    git ls-files -z --cached --others --exclude-standard |
        tar -c --null --ignore-failed-read -T - | tar -x -C "$copy"
    [[ ! -d ../shared ]] || ln -sfn "$(realpath ../shared)" "$1/shared"
    cd "$copy"
}

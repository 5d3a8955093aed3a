#!/usr/bin/env bash
# Build the last commit's sdist, and a wheel from that, into dist/. Then install the wheel, the sdist
# and the git URL, each in a fresh environment outside the checkout, and try each with smoke.py.
source "$(dirname "$0")/copy.sh"
checkout=$PWD
commit=$(git rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
unset PYTHONPATH

mkdir "$work/source"
git archive "$commit" | tar -x -C "$work/source"
cd "$work"
"$python" -m venv tools
tools/bin/pip install --quiet build mypy twine
tools/bin/python -m build --quiet --outdir dist source
tools/bin/twine check --strict dist/*

for package in dist/*.whl dist/*.tar.gz "git+file://$checkout@$commit"; do
    echo "installing $package"
    "$python" -m venv --clear user
    user/bin/pip install --quiet "$package"
    user/bin/python source/scripts/smoke.py
    tools/bin/mypy --strict --python-executable user/bin/python -c "$(<source/scripts/smoke.py)"
done

mkdir -p "$checkout/dist"
cp dist/* "$checkout/dist"

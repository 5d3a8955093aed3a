"""Imports point one way, as the contributors' page says."""

import ast

from .conftest import ROOT

LAYERS = [
    {"dp", "nn"},
    {"learn", "remote"},
    {"align", "rna", "label"},
    {"io"},
    {"plot", "datasets"},
    {"cli"},
]
HEIGHTS = {name: height for height, layer in enumerate(LAYERS) for name in layer}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_no_module_imports_from_above():
    package = ROOT / "pymagic"
    upward = [
        f"{path.relative_to(package)} imports {name}"
        for own, height in HEIGHTS.items()
        for path in [*package.glob(f"{own}.py"), *package.glob(f"{own}/**/*.py")]
        for name in imported(path)
        if name.startswith("pymagic.") and HEIGHTS.get(name.split(".")[1], 0) > height
    ]
    assert not upward

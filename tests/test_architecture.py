"""Imports point one way and form no circle, in Python and in C."""

import ast
import re
from graphlib import TopologicalSorter

from .conftest import ROOT

LAYERS = [
    ["core"],
    ["dp"],
    ["nn", "optim", "remote", "torch"],
    ["learn"],
    ["selection.significance", "selection.bounds"],
    ["model"],
    ["align", "rna", "label"],
    ["homology"],
    ["selection"],
    ["io"],
    ["multiple"],
    ["datasets", "plot"],
    [""],  # pymagic itself, which exports all of the above
    ["cli"],
    ["__main__"],
]
"""A module may import from its own entry and from earlier rows."""

PACKAGE, C = ROOT / "pymagic", ROOT / "csrc"
SOURCES = [path for kind in ("py", "pyi", "pyx", "pxd") for path in PACKAGE.rglob(f"*.{kind}")]
HEIGHTS = {entry: height for height, row in enumerate(LAYERS) for entry in row}


def name_of(path):
    return ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")


MODULES = set(map(name_of, SOURCES))


def imported(path):
    """Yield the package's modules that a file imports, lazily or not."""
    text = path.read_text("utf-8")
    if path.suffix in (".pyx", ".pxd"):
        pattern = r"^ *((?:from \S+ )?c?import (?:\([^)]*\)|.*))"
        text = "\n".join(re.findall(pattern, text, re.MULTILINE)).replace("cimport", "import")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.ImportFrom):
            assert not node.level, f"{path} has a relative import"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
            yield from MODULES & {name if name in MODULES else node.module for name in names}
        elif isinstance(node, ast.Import):
            yield from MODULES & {alias.name for alias in node.names}


def imports(sources):
    graph = {module: set() for module in MODULES}
    for path in sources:
        graph[name_of(path)] |= set(imported(path)) - {name_of(path)}
    return graph


def entry_of(module):
    parts = module.split(".")[1:]
    entries = [entry for n in (2, 1) if (entry := ".".join(parts[:n])) in HEIGHTS]
    assert entries, f"{module} has no place in LAYERS"
    return entries[0]


def test_no_module_imports_from_above_or_from_a_neighbour():
    wrong = [
        f"{module} imports {other}"
        for module, others in sorted(imports(SOURCES).items())
        for own in [entry_of(module)]
        for other in others
        if entry_of(other) != own and HEIGHTS[entry_of(other)] >= HEIGHTS[own]
    ]
    assert not wrong, "\n".join(wrong)


def test_no_modules_import_each_other():
    graph = imports(path for path in SOURCES if path.suffix != ".pyi")  # a stub never runs
    assert "pymagic.align.model" in graph["pymagic"]
    TopologicalSorter(graph).prepare()  # raises a CycleError that lists the circle


def header(name, beside):
    """Return the file of csrc that an include names, or None for a system header."""
    return next((x.resolve() for x in (beside / name, C / name) if x.is_file()), None)


def test_no_c_files_include_each_other():
    graph = {
        path.resolve(): [
            header(name, path.parent)
            for name in re.findall(
                r'^\s*#\s*include "(.*?)"', path.read_text("utf-8"), re.MULTILINE
            )
        ]
        for path in C.rglob("*.[ch]")
    }
    assert any(graph.values()) and not [path for path in graph if None in graph[path]]
    TopologicalSorter(graph).prepare()


def test_only_dp_calls_the_recurrences_and_only_nn_the_convolution():
    callers = {
        (path.relative_to(PACKAGE).parts[0], found.parent.name)
        for path in SOURCES
        for name in re.findall(r'extern from "(.*?)"', path.read_text("utf-8"))
        if (found := header(name, path.parent)) and found.parent.parent == C.resolve()
    }
    in_dp = {("dp", folder) for folder in ("align", "grammar", "chain", "multiple")}
    assert callers == {*in_dp, ("nn", "network")}


def test_the_files_that_the_guide_names_exist():
    guide = (ROOT / "docs" / "contributing.md").read_text("utf-8")
    names = set(re.findall(r"`([\w/]+\.(?:py|pyx|c|h|sh))`", guide))
    folders = [PACKAGE, C, ROOT / "tests", ROOT / "scripts"]
    paths = [path.as_posix() for folder in folders for path in folder.rglob("*.*")]
    assert names and not [x for x in names if not any(path.endswith(f"/{x}") for path in paths)]

"""Write docs/api.md from the signatures and docstrings: python -m scripts.api_page"""

import ast
import inspect
import textwrap
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pymagic
from pymagic.align.references import Reference
from pymagic.core.model import Moments
from pymagic.io.export import Export
from pymagic.io.fasta import Record
from pymagic.io.structures import write_structures
from pymagic.label.examples import Labeled
from pymagic.label.predictor import Labeling, Segment
from pymagic.model import Model
from pymagic.rna.structure import Structure
from pymagic.selection.bounds import Bounds
from pymagic.selection.cross_validation import Validation
from pymagic.selection.significance import Significance

PAGE = Path(__file__).parent.parent / "docs" / "api.md"
RESULTS = [Record, Reference, Structure, Labeled, Labeling, Segment, Moments, Significance]
RESULTS += [Bounds, Validation, Export, pymagic.datasets.Dataset]
OPENING = """\
# API

<!-- Written by `python -m scripts.api_page`. Edit the docstrings, not this page. -->

These are the public names, after `import pymagic as pm`. `help()` on one gives its parameters, and
the package ships its types. `Floats` is a NumPy array of doubles. `pymagic COMMAND --help` is the
reference for the command.
"""


def summary(thing: Any) -> str:
    return " ".join((inspect.getdoc(thing) or "").partition("\n\n")[0].split())


def call(name: str, thing: Any) -> str:
    """Return a call with its defaults, and with the type of its result as the source names it."""
    signature = inspect.signature(thing)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    text = name + str(inspect.Signature([p for p in bare if p.name != "self"]))
    if inspect.isfunction(thing) or inspect.ismethod(thing):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(thing))).body
        text += " -> " + ast.unparse(definition.returns).strip("'")
    return text.removesuffix(" -> None")


def members(cls: type, prefix: str = "") -> Iterator[tuple[str, str]]:
    """Yield the public methods and properties that a class itself defines."""
    for name, member in vars(cls).items():
        if name.startswith("_"):
            continue
        if isinstance(member, property | cached_property):
            yield f"{prefix}.{name}", summary(member)
        elif inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            owner = prefix if inspect.isfunction(member) else cls.__name__
            yield call(f"{owner}.{name}", getattr(cls, name)), summary(getattr(cls, name))


def functions(module: Any, prefix: str) -> Iterator[tuple[str, str]]:
    for name in module.__all__:
        if inspect.isroutine(thing := getattr(module, name)):
            yield call(f"{prefix}.{name}", thing), summary(thing)


def section(title: str, rows: Iterable[tuple[str, str]], opening: str = "") -> str:
    lines = ["| `{}` | {} |".format(*(cell.replace("|", r"\|") for cell in row)) for row in rows]
    table = "\n".join(["| name | summary |", "|---|---|", *lines])
    return "\n\n".join(filter(None, [f"## {title}", textwrap.fill(opening, 100), table])) + "\n"


def results() -> Iterator[tuple[str, str]]:
    for cls in RESULTS:
        fields = getattr(cls, "_fields", None) or inspect.get_annotations(cls)
        named = ", ".join(f"`.{name}`" for name in fields if not name.startswith("_"))
        yield cls.__name__, f"{summary(cls)} {named}".strip()
        yield from members(cls, cls.__name__)


def page() -> str:
    classes = [x for name in pymagic.__all__ if inspect.isclass(x := getattr(pymagic, name))]
    faults = [cls for cls in classes if issubclass(cls, Exception)]
    shared = "`Aligner`, `Folder` and `Labeler` have these, and `.kind`, `.decoder`, `.training`."
    parts = [
        OPENING,
        section(
            "Every model", [row for cls in Model.__mro__[::-1] for row in members(cls)], shared
        ),
    ]
    for cls in (cls for cls in classes if cls not in [*faults, *RESULTS, Model]):
        made = call(f"pm.{cls.__name__}", cls), summary(cls)
        parts.append(section(cls.__name__, [made, *members(cls)]))
    writer = call(f"{write_structures.__module__}.write_structures", write_structures)
    datasets = [*functions(pymagic.datasets, "pm.datasets")]
    parts += [
        section("Functions", [*functions(pymagic, "pm"), (writer, summary(write_structures))]),
        section("Pictures", functions(pymagic.plot, "pm.plot"), summary(pymagic.plot)),
        section("Benchmark sets", [*datasets, ("pm.datasets.SETS", "The sets, by name.")]),
        section("Results", results(), "The calls above return these."),
        section("Errors and warnings", [(f"pm.{x.__name__}", summary(x)) for x in faults]),
    ]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

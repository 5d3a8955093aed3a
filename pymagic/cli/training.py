"""The options of particular methods, and of cross-validation, that every `train` command takes."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import click

from pymagic.core.errors import InputError
from pymagic.model import Model
lazy from pymagic.selection.cross_validation import cross_validate, tune


def groups_option(use: str) -> Callable[[Any], Any]:
    return click.option(
        "--groups",
        metavar="TABLE|PATTERN",
        help=f"Families, {use}: a table of names and families, or a regular expression that finds "
        "the family in each name. [default: homologues]",
    )


METHOD_OPTIONS = (
    click.option("--samples", type=int, help="For zscore and soda: draws, for the moments."),
    click.option("--cost", type=float, help="For constrained: the cost of slack."),
    click.option("--hamming", is_flag=True, default=None, help="For risk: count parts, not F1."),
    click.option("--strength", type=float, help="For entropy and expectation: their weight."),
    click.option(
        "--expect",
        type=(str, float),
        multiple=True,
        metavar="WEIGHT SHARE",
        help="For expectation: how often a feature holds where it can. May be repeated.",
    ),
    click.option("--folds", type=int, metavar="N", help="Also print cross-validated scores."),
    click.option(
        "--choose",
        multiple=True,
        metavar="OPTION=A,B,...",
        help="Choose an option's value by cross-validation, as in l2=0.1,1,10. May be repeated.",
    ),
    groups_option("each of which stays in one fold"),
)


def train(
    model: Model,
    examples: Iterable[Any],
    *,
    expect: tuple[tuple[str, float], ...] = (),
    folds: int | None = None,
    choose: tuple[str, ...] = (),
    groups: str | None = None,
    **options: Any,
) -> Model:
    """Fit the model as the options ask."""
    if bool(expect) != (options.get("method") == "expectation"):
        raise InputError("--expect and --method expectation go together")
    if expect:
        options["expectations"] = dict(expect)
    if groups and folds is None and not choose:
        raise InputError("--groups is for --folds or --choose")
    examples, grid = list(examples), dict(map(_values, choose)) or None
    if len(grid or ()) < len(choose):
        raise InputError("--choose names an option twice; give its values together, as in l2=1,10")
    if folds is not None:
        result = cross_validate(model, examples, folds=folds, groups=groups, choose=grid, **options)
        for fold, (score, chosen) in enumerate(zip(result.scores, result.chosen, strict=True), 1):
            settings = "".join(f"\t{name}={value}" for name, value in chosen.items())
            print(f"fold {fold}\t{result.measure}\t{score:.2f}{settings}")
        error = f"standard error {result.standard_error:.2f}"
        print(f"mean\t{result.measure}\t{result.mean:.2f}\t{error}")
    if grid is None:
        return model.fit(examples, **options)
    return tune(model, examples, folds=folds or 5, groups=groups, choose=grid, **options)


def _values(text: str) -> tuple[str, list[float]]:
    name, _, values = text.partition("=")
    with suppress(ValueError):
        numbers = [int(x) if x.strip().isdigit() else float(x) for x in values.split(",")]
        return name.strip(), numbers
    raise InputError(f"--choose takes an option and numbers, as in l2=1,10, not {text!r}")

"""The benchmark's results as Markdown tables."""

from itertools import groupby
from typing import NamedTuple

_SIZES = ("tiny", "usual", "tenfold", "skewed")


class Result(NamedTuple):
    work: str
    interface: str
    size: str
    order: int
    against: str
    seconds: float
    peer: str
    peer_seconds: float
    megabytes: float

    @property
    def ratio(self):
        return self.peer_seconds / self.seconds


def number(value):
    return f"{value:.2g}" if value < 0.995 else f"{value:.1f}" if value < 9.95 else f"{value:,.0f}"


def duration(seconds):
    scale, unit = next(
        x for x in ((1, "s"), (1e3, "ms"), (1e6, "µs")) if seconds * x[0] >= 1 or x[0] == 1e6
    )
    return f"{number(seconds * scale)} {unit}"


def _line(*cells):
    return "| " + " | ".join(cells) + " |"


def _by_size(results):
    """A line for each work and interface, with a ratio for each size."""
    yield _line("work", "interface", "against", *_SIZES, "usual time", "growth", "MB")
    yield "|---|---|---|" + "--:|" * 7
    for (work, interface), group in groupby(results, lambda x: x[:2]):
        found = {x.size: x for x in group}
        usual, tenfold = found.get("usual") or next(iter(found.values())), found.get("tenfold")
        growth, memory = "", f"{usual.megabytes:.0f}"
        if tenfold and tenfold is not usual:
            growth = f"{number(tenfold.seconds / usual.seconds)} of {10**usual.order:,}"
            memory += f", {tenfold.megabytes:.0f}"
        peers = ", ".join(dict.fromkeys(x.peer.partition(",")[0] for x in found.values()))
        ratios = (number(found[size].ratio) if size in found else "" for size in _SIZES)
        yield _line(work, interface, peers, *ratios, duration(usual.seconds), growth, memory)


def _by_threads(results):
    yield _line("work", "one thread", "two", "speed-up")
    yield "|---|--:|--:|--:|"
    for x in results:
        yield _line(x.work, duration(x.peer_seconds), duration(x.seconds), f"{x.ratio:.2f}")


def summary(results):
    tables = {"peer": _by_size, "yardstick": _by_size, "one thread": _by_threads}
    chosen = {against: [x for x in results if x.against == against] for against in tables}
    return "\n\n".join("\n".join(tables[name](some)) for name, some in chosen.items() if some)

"""`--skip-bad`: go on past records that cannot be used, and list them."""

import sys
from collections.abc import Callable

from pymagic.core.errors import InputError


class Skipper:
    """Call it with the error of each bad record: it raises that, or lists it on standard error."""

    def __init__(self, skips: bool) -> None:
        self.skips, self.count, self.used = skips, 0, 0

    def __call__(self, fault: object) -> None:
        if not self.skips:
            raise InputError(str(fault)) from None
        self.count += 1
        print("pymagic: skipped:", *str(fault).splitlines(), file=sys.stderr)

    def results[Item, Result](
        self, work: Callable[[list[Item]], list[Result]], items: list[Item]
    ) -> list[Result | None]:
        """Return `work(items)`, with None for each item on which it fails, found by bisection."""
        try:
            found: list[Result | None] = [*work(items)]
        except InputError as error:
            if len(items) < 2:
                self(error)
                return [None] * len(items)
        else:
            self.used += len(items)
            return found
        half = len(items) // 2
        return self.results(work, items[:half]) + self.results(work, items[half:])

    def finish(self) -> None:
        """Fail if no work was counted in `used`, which keeps an older output."""
        if self.count and not self.used:
            raise InputError(f"nothing is left to work on, with {self.count:,} skipped in all")
        if self.count:
            print(f"pymagic: {self.count:,} skipped in all", file=sys.stderr)

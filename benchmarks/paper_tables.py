"""Tables for the paper's experiments, with a paired test in each row."""

import numpy as np
from scipy.stats import ttest_rel


def paired(a, b):
    return ttest_rel(a, b).pvalue if np.ptp(np.subtract(a, b)) else float(np.array_equal(a, b))


def table(title, rows, tested=True, best=min, mean=np.mean, test=paired):
    """Print the mean of each cell. The best of a row is bold, and † is worse at p < 0.05."""
    names = list(next(iter(rows.values())))
    print(f"\n| {title} | {' | '.join(map(str, names))} |\n{'|---' * (len(names) + 1)}|")
    for row, cells in rows.items():
        top, texts = best(cells.values(), key=mean), []
        for values in cells.values():
            text = f"{mean(values):.{int(tested)}f}"
            if tested:
                text = (
                    f"**{text}**" if values is top else text + "†" * int(test(values, top) < 0.05)
                )
            texts.append(text)
        print(f"| {row} | {' | '.join(texts)} |", flush=True)

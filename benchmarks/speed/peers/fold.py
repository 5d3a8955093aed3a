"""Fold by pair probabilities with ViennaRNA: python fold.py FILE"""

import sys
from pathlib import Path

import RNA

lines = Path(sys.argv[1]).read_text().splitlines()
for header, sequence in zip(lines[::2], lines[1::2], strict=True):
    print(header, sequence, *RNA.fold_compound(sequence, RNA.md(), RNA.OPTION_PF).pf(), sep="\n")

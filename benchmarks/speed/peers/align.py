"""Align with a peer: python align.py parasail|biopython --pairs|--all FILE"""

import sys
from itertools import combinations

from Bio.SeqIO.FastaIO import SimpleFastaParser
lazy import parasail
lazy from Bio.Align import PairwiseAligner

tool, pairing, path = sys.argv[1:]
with open(path) as stream:
    records = list(SimpleFastaParser(stream))
pairs = zip(records[::2], records[1::2], strict=True)
if pairing == "--all":
    pairs = combinations(records, 2)

if tool == "parasail":
    for (first, a), (second, b) in pairs:
        result = parasail.nw_trace_scan_16(a, b, 11, 1, parasail.blosum62)
        print(first, second, result.score, result.cigar.decode.decode(), sep="\t")
else:
    aligner = PairwiseAligner("blastp")
    for (first, a), (second, b) in pairs:
        print(first, second, aligner.align(a, b)[0], sep="\n")

"""Small files of each format, for the readers' tests and as the fuzzer's seeds."""

import re

ROWS = ("MKV-LAw", "MRVALA-")
ALIGNMENTS = {
    "fasta": ">one first\nMKV-\nLAw\n>two\nMRVALA-\n",
    "stockholm": "# STOCKHOLM 1.0\n#=GF ID x\none MKV.\ntwo MRVA\n\none LAw\ntwo LA-\n//\n",
    "clustal": "CLUSTAL W (1.83) multiple sequence alignment\n\n\n"
    "one    MKV-LAw\ntwo    MRVALA-\n       *:* ** \n",
    "msf": "PileUp\n\n MSF: 7  Type: P  Check: 1 ..\n\n"
    " Name: one oo  Len: 7  Check: 1  Weight: 1.0\n Name: two oo  Len: 7  Check: 1  Weight: 1.0\n"
    "\n//\n\none  MKV.LAw\ntwo  MRVALA~\n",
    "pir": "C; family: x\n>P1;one\nstructureX:1abc\nMKV/LAw*\n>P1;two\nsequence\nMRVA\nLA-*\n",
    "a3m": "; made by hand\n>ss_pred\nCHHHHC\n>one\nMKV-LAw\n>two\nMRVALA\n",
    "phylip": " 2 7\none       MKV-LAw\ntwo       MRVALA-\n",
    "nexus": "#NEXUS\nbegin data;\ndimensions ntax=2 nchar=7;\nformat datatype=protein gap=-;\n"
    "matrix\none MKV-LAw\ntwo MRVALA-\n;\nend;\n",
    "rsf": "!!RICH_SEQUENCE 1.0\n..\n{\nname one\ntype PROTEIN\nsequence\n  MKV.\n  LAw\n}\n"
    "{\nname two\nsequence\n  MRVALA\n}\n",
    "xml": '<?xml version="1.0"?>\n<macsim><alignment>\n'
    "<sequence><seq-name>one</seq-name><seq-data>mkv-law\n</seq-data></sequence>\n"
    "<sequence><seq-name>two</seq-name><seq-data>mrvala-\n</seq-data></sequence>\n"
    "<column-score><colsco-name>coreblock</colsco-name>\n"
    "<colsco-data>1 1 1 1 1 1 -1 </colsco-data></column-score>\n</alignment></macsim>\n",
}

LETTERS = ("ACGTACGTACGGTTAACCGT", "TTGACA")
SEQUENCES = {
    "fasta": ">one first\nACGTACGTAC\nGGTTAACCGT\n>two\nTTGACA\n",
    "numbered": ">one\n  1 ACGTA CGTAC\n 11 GGTTA ACCGT\n>two\nTTG ACA   6\n",
    "ruled": ">one\n        10         20\nACGTACGTAC GGTTAACCGT\n; a comment\n>two\nTTGACA\n",
    "fastq": "@one first\nACGTACGTACGGTTAACCGT\n+\n>IIIIIIIIIIIIIIIIIII\n@two\nTTGACA\n+\n@IIIII\n",
    "pir": ">DL;one\nfirst\nACGTACGTAC GGTTAACCGT*\n>DL;two\nsecond\nTTGACA*\n",
    "genbank": "".join(
        f"LOCUS       {name:16}{len(letters):12} bp    DNA     linear   UNK 01-JAN-1980\n"
        f"DEFINITION  x.\nACCESSION   {name}\nFEATURES             Location/Qualifiers\n"
        f"ORIGIN\n        1 {letters[:10].lower()} {letters[10:].lower()}\n//\n"
        for name, letters in zip(("one", "two"), LETTERS, strict=True)
    ),
    "embl": "".join(
        f"ID   {name}; ; linear; DNA; ; UNC; {len(letters)} BP.\nXX\nAC   {name};\nXX\nSQ\n"
        f"     {letters.lower():66}{len(letters):9}\n//\n"
        for name, letters in zip(("one", "two"), LETTERS, strict=True)
    ),
}

MATRIX = (
    "# gap scores: open -6, extend -2\n"
    "   A  C  G  T\nA  2 -3 -1 -3\nC -3  2 -3 -1\nG -1 -3  2 -3\nT -3 -1 -3  2\n"
)

SAVES = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "title": lambda text: "My own file\n\n" + text,
    "blank lines": lambda text: f"\n\n{text}\n\n",
    "trimmed": lambda text: re.sub(" +\n", "\n", text).rstrip(),
    "no-break spaces": lambda text: text.replace(" ", "\xa0"),
    "trailing spaces": lambda text: text.replace("\n", " \n"),
}
"""Ways in which editors and people change a file without changing what it says."""


def written(folder, text, name="file.txt"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return path

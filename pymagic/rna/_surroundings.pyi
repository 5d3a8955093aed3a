from pymagic.rna.engine import Codes, Singles

INPUTS: int

def describe(codes: Codes) -> Singles: ...

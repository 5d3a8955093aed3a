from pymagic.dp.parsing import Codes
from pymagic.nn import Singles

INPUTS: int

def context_features(codes: Codes) -> Singles: ...

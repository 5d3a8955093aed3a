"""RNA secondary structure: weighted grammars, and a nearest-neighbour model written as one."""

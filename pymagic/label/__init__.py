"""Sequence labelling: a label for each residue or token, from a linear chain."""

"""Multiple alignment.

A group of sequences is aligned from the posteriors of all its pairs (group.py). A family that is
too large for that is cut along a guide tree (guide.py) into nested groups (plan.py). Each group,
once aligned, is a block (block.py), and takes part in the next as one profile (profiles.py).
A majority of fragments is set aside, and placed last (fragments.py).
"""

"""A maximum-entropy classifier: each label is predicted from the input alone."""

from pymagic.learn._local import learner

DECODER = "posterior"
NORMALISES = "position"

learn = learner(memory=False)

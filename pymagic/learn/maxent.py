"""A maximum-entropy classifier: each label is predicted from the input alone."""

from pymagic.learn.memm import learner

DECODER = "posterior"
NORMALISES = "position"

learn = learner(memory=False)

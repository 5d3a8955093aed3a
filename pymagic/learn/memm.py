"""A maximum-entropy Markov model: each label depends on the input and the label before."""

from pymagic.learn._local import learner

DECODER = "best"
NORMALISES = "step"

learn = learner(memory=True)

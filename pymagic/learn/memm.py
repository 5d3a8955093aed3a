"""A maximum-entropy Markov model: each step is predicted from the input and the step before."""

from pymagic.learn._stepwise import learner

DECODER = "best"
NORMALISES = "step"

learn = learner(memory=True)

"""A maximum-entropy classifier: each step of the output is predicted from the input alone."""

from pymagic.learn._stepwise import learner

DECODER = "posterior"
NORMALISES = "position"

learn = learner(memory=False)

"""The base class of the three tasks' models, put together from the layers below them."""

from pymagic.learn._fit import FitMixin
from pymagic.remote import BatchMixin
from pymagic.selection.bounds import BoundsMixin
from pymagic.selection.significance import SignificanceMixin


class Model(FitMixin, SignificanceMixin, BoundsMixin, BatchMixin):
    """A kind of model for one task, with its weights once it has been fitted.

    Attributes
    ----------
    kind : str
        Which features the model has.
    decoder : str
        The decoder that the weights were trained for, and so the default one.
    training : dict
        How the model was trained; empty if it was not.
    """

"""Convolutional networks along a sequence, and the one way that a task trains one."""

from pymagic.nn._kernels import bounded
from pymagic.nn.batch import Job, NetworkBatch
from pymagic.nn.network import Activations, BoundNetwork, Layer, Network, Singles

__all__ = [
    "Activations",
    "BoundNetwork",
    "Job",
    "Layer",
    "Network",
    "NetworkBatch",
    "Singles",
    "bounded",
]

"""A `pymagic.nn` network in PyTorch, and the loop that trains it."""

import time

import numpy as np
import torch
from torch.nn import functional


class Convolutions(torch.nn.Module):
    """The `layers` of a network, run on sequences that lie end to end with margins between.

    The layers are batch-normalised, which `weights` folds into their kernels and biases. They
    compute in `dtype`, since bfloat16 is several times as fast where the processor has it.
    """

    def __init__(self, layers, dtype=torch.bfloat16):
        super().__init__()
        self.layers, self.dtype = layers, dtype
        self.margin = max(layer.offsets[-1] for layer in layers)
        self.kernels = torch.nn.ParameterList(
            torch.randn(x.outputs, x.kernel_size * x.inputs) / (x.kernel_size * x.inputs) ** 0.5
            for x in layers
        )
        self.norms = torch.nn.ModuleList(torch.nn.BatchNorm1d(x.outputs) for x in layers)
        for layer, norm in zip(layers, self.norms, strict=True):
            torch.nn.init.constant_(norm.weight, 0.4 if layer.residual else 1.0)

    def forward(self, inputs, inside):
        """Take a vector for each row, and whether the row lies in a sequence or in a margin."""
        x, margins = inputs.to(self.dtype), (~inside).nonzero()[:, 0]
        for layer, kernel, norm in zip(self.layers, self.kernels, self.norms, strict=True):
            if self.training:
                y = norm(_convolve(layer, x, kernel))
            else:
                y = _convolve(layer, x, *_folded(kernel, norm))
            y.data[margins] = 0  # the ReLU then stops their gradient too
            x = x + y.relu_() if layer.residual else y.relu_()
        return x

    def weights(self, from_letters):
        """Return the weights as one vector, in the order of `pymagic.nn`."""
        if from_letters:  # `one_hot` gives the wildcard no input, and so its weights no training
            self.kernels[0].data.view(-1, self.layers[0].inputs)[:, -1] = 0
        return flat(map(_folded, self.kernels, self.norms, strict=True))


def _folded(kernel, norm):
    scale = norm.weight / (norm.running_var + norm.eps).sqrt()
    return kernel * scale[:, None], norm.bias - scale * norm.running_mean


def _convolve(layer, x, kernel, bias=None):
    """Treat the rows as an image of one line with its channels last, the fastest layout."""
    image = functional.conv2d(
        x.view(1, 1, len(x), -1).permute(0, 3, 1, 2),
        kernel.to(x.dtype).view(layer.outputs, 1, layer.kernel_size, -1).permute(0, 3, 1, 2),
        None if bias is None else bias.to(x.dtype),
        padding=(0, layer.offsets[-1]),
        dilation=(1, layer.dilation),
    )
    return image.permute(0, 2, 3, 1).view(len(x), -1)


def flat(layers):
    """Join each layer's kernel weights and bias, in the order of `pymagic.nn`."""
    parts = [part for kernel, bias in layers for part in (kernel.T.ravel(), bias)]
    return torch.cat(parts).detach().double().numpy()


def one_hot(codes, letters):
    """Return a row for each code. That of the wildcard, which also fills the margins, is zero."""
    table = torch.eye(letters + 1)
    table[letters] = 0
    return table[torch.from_numpy(codes.astype(np.int64))]


def descend(matrices, others, losses, steps, rate, decay=0.05, report=None):
    """Take a step for each of `losses`: by Muon in `matrices`, and by Adam in the other weights.

    Either may be parameter groups. The rates rise briefly, and then fall linearly to zero.
    """
    optimisers = [torch.optim.AdamW(others, rate, betas=(0.9, 0.98), weight_decay=0)]
    if matrices:
        optimisers.append(
            torch.optim.Muon(matrices, rate, decay, 0.9, adjust_lr_fn="match_rms_adamw")
        )
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(x, lambda k: min((k + 1) / 30, 1 - k / steps))
        for x in optimisers
    ]
    recent = []
    for step, loss in zip(range(1, steps + 1), losses, strict=False):
        loss.backward()
        recent.append(loss.item())
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        if step % -(-steps // min(10, 1 + steps // 150)) == 0 or step == steps:
            note = report() if report else ""
            seconds = time.process_time()
            print(f"step {step}: loss {np.mean(recent):.4f}, {seconds:.0f} s. {note}", flush=True)
            recent.clear()

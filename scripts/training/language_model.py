"""ESM-2's vectors for many sequences, about twice as fast as `pymagic.ESM` gives them.

The matrix products are in bfloat16, which moves a vector by about 1%, and nothing is padded.
"""

import numpy as np
import torch
from torch.nn import functional

import pymagic as pm
from pymagic.align.esm import WINDOW
from pymagic.core.files import replacing
from pymagic.core.parallel import chunks


def fill_cache(name, cache, texts):
    """Return a `pymagic.ESM` whose `cache` folder holds the vectors of these sequences."""
    esm = pm.ESM(name, cache=cache, device="cpu")
    texts = [x for x in dict.fromkeys(texts) if len(x) <= WINDOW and not esm._path(x).exists()]
    if not texts:
        return esm
    tokenizer, model, layers = esm._loaded
    for module in model.modules():
        if isinstance(module, torch.nn.Linear):
            module.to(torch.bfloat16)
    codes = tokenizer.get_vocab()
    for chunk in chunks([len(text) for text in texts], 600):
        tokens = [
            [codes["<cls>"], *(codes.get(x, codes["X"]) for x in text), codes["<eos>"]]
            for text in texts[chunk]
        ]
        for text, vectors in zip(texts[chunk], _forward(model, layers, tokens), strict=True):
            esm._path(text).parent.mkdir(parents=True, exist_ok=True)
            with replacing(esm._path(text)) as stream:
                np.save(stream, vectors[1:-1].half().numpy())
    return pm.ESM(name, cache=cache)


@torch.inference_mode()
def _forward(model, layers, tokens):
    lengths, heads = [len(x) for x in tokens], model.config.num_attention_heads
    x = torch.cat([model.embeddings(torch.tensor([own]))[0] for own in tokens])
    half = x.shape[1] // heads // 2
    positions = torch.cat([torch.arange(length) for length in lengths])
    angles = positions[:, None, None] * 10_000 ** (-torch.arange(half) / half)
    cos, sin = angles.cos().repeat(1, 1, 2), torch.cat([-angles.sin(), angles.sin()], dim=2)
    states = [x]
    for block in model.encoder.layer:
        y, own = block.attention.LayerNorm(x).bfloat16(), block.attention.self
        q, k, v = (f(y).view(len(y), heads, -1).float() for f in (own.query, own.key, own.value))
        q, k = ((z * cos).addcmul_(z.roll(half, dims=2), sin) for z in (q, k))
        sides = (z.transpose(0, 1)[None].split(lengths, dim=2) for z in (q, k, v))
        mixed = map(functional.scaled_dot_product_attention, *sides, strict=True)
        y = torch.cat([z[0].transpose(0, 1) for z in mixed]).flatten(1).bfloat16()
        x = x + block.attention.output.dense(y)
        y = functional.gelu(block.intermediate.dense(block.LayerNorm(x).bfloat16()))
        states.append(x := x + block.output.dense(y))
    states[-1] = model.encoder.emb_layer_norm_after(x)
    return torch.cat([states[k] for k in layers], dim=1).split(lengths)

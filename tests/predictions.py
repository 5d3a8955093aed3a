"""What the models in tests/models predict, for comparison with the release that saved them."""

from itertools import islice

import numpy as np

import pymagic as pm

from .conftest import ROOT

EXAMPLES = ROOT / "examples"
DECODERS = ("best", "posterior")
DNA = ["ACGTTGCAAGGCTTACGATCGGATACCGTANGT", "ACGTGCAAGGCTAACGATCGTTGGATACGTAAGT", "GGCTTACGTTCGGA"]


def vectors(sequences):
    """An embedder of six numbers a letter, which depend on the letter before it too."""
    codes = [np.frombuffer(sequence.encode(), np.uint8) for sequence in sequences]
    return [np.sin(np.outer(x + 0.01 * np.roll(x, 1), np.arange(1, 7))) for x in codes]


def attributes(tokens):
    return [{f"word={word.lower()}": 1, "length": len(word) / 5} for word in tokens]


def of_aligner(model):
    globins = [record.sequence for record in islice(pm.read_sequences(EXAMPLES / "globins.fa"), 3)]
    sequences = DNA if model.alphabet == "dna" else [globins[0][:40], globins[1][:46], globins[2]]
    if model.kind == "embedding":
        model.embedder = vectors
    pairs = [sequences[:2], sequences[1:]]
    found = {
        "scores": {"matrix": model.score_matrix(sequences, sequences)},
        "probabilities": {"pairs": model.posterior(*pairs[0])},
        "outputs": {},
    }
    for decoder in DECODERS:
        alignments = model.align_many(pairs, decoder=decoder)
        found["outputs"][decoder] = [x.coordinates.tolist() for x in alignments]
        found["scores"][decoder] = [x.score for x in alignments]
        found["probabilities"][decoder] = model.confidence(alignments[1])
    return found


def of_folder(model):
    sequences = [x.sequence for x in pm.read_structures(EXAMPLES / "trna.dbn")[-2:]]
    probabilities = {"pairs": model.posterior(sequences[0][:40])}
    probabilities["unpaired"] = model.unpaired(sequences[1])
    found = {"scores": {}, "probabilities": probabilities, "outputs": {}}
    for decoder in (*DECODERS, "centroid"):
        structures = model.fold_many(sequences, decoder=decoder)
        found["outputs"][decoder] = [x.dot_bracket for x in structures]
        found["scores"][decoder] = [x.score for x in structures]
    return found


def of_labeler(model):
    if model.kind in ("text", "given"):
        sequences = [x.sequence for x in pm.read_labels(EXAMPLES / "entities.conll")[-2:]]
        sequences = [*map(attributes, sequences)] if model.kind == "given" else sequences
    else:
        sequences = [x.sequence[:70] for x in pm.read_labels(EXAMPLES / "topology.3line")[-2:]]
    found = {
        "scores": {},
        "probabilities": {"labels": model.posterior(sequences[0])},
        "outputs": {},
    }
    for decoder in DECODERS:
        labelings = model.label_many(sequences, decoder=decoder)
        found["outputs"][decoder] = [" ".join(x) for x in labelings]
        found["scores"][decoder] = [x.score for x in labelings]
        found["probabilities"][decoder] = labelings[1].confidence
    return found


def predictions(model):
    """Return the outputs, scores and probabilities of a model on fixed inputs, each by name."""
    return {"align": of_aligner, "fold": of_folder, "label": of_labeler}[model.task](model)

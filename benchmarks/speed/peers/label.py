"""Label with CRFsuite, or train it on words: python label.py words|residues|train MODEL FILE"""

import re
import sys
from functools import lru_cache
from pathlib import Path

lazy from pycrfsuite import Tagger, Trainer


@lru_cache(1 << 16)
def shape(word):
    letters = "".join(
        "X" if c.isupper() else "x" if c.islower() else "d" if c.isdigit() else c for c in word
    )
    return re.sub(r"(.)\1+", r"\1", letters)


def padded(items, reach):
    return ["<s>"] * reach + items + ["</s>"] * reach


def of_words(words):
    """Lower-case word and shape at -2..2, the first 3 letters, and the last 2 and 3."""
    w, s = padded([word.lower() for word in words], 2), padded(list(map(shape, words)), 2)
    return [
        [
            *("bias", "p3=" + w[t][:3], "s2=" + w[t][-2:], "s3=" + w[t][-3:]),
            *("w-2=" + w[t - 2], "w-1=" + w[t - 1], "w0=" + w[t], "w1=" + w[t + 1]),
            *("w2=" + w[t + 2], "h-2=" + s[t - 2], "h-1=" + s[t - 1], "h0=" + s[t]),
            *("h1=" + s[t + 1], "h2=" + s[t + 2]),
        ]
        for t in range(2, len(w) - 2)
    ]


_OFFSETS = [f"r{k}=" for k in range(-7, 8)]


def of_residues(residues):
    """Residues at -7..7."""
    r = padded(list(residues), 7)
    return [
        ["bias", *map(str.__add__, _OFFSETS, r[t : t + 15], strict=False)]
        for t in range(len(residues))
    ]


FEATURES = {"words": of_words, "residues": of_residues}


def train(examples, path, algorithm="lbfgs", **settings):
    """Train, write the model unless `path` is empty, and return the last loss."""
    trainer = Trainer(algorithm, verbose=False)
    for x, y in examples:
        trainer.append(x, y)
    penalty = {"c2": 1.0} if algorithm == "lbfgs" else {}
    trainer.set_params({"feature.possible_transitions": True, **penalty, **settings})
    trainer.train(path)
    return trainer.logparser.last_iteration["loss"]


def tagger_in(path):
    tagger = Tagger()
    tagger.open(path)
    return tagger


if __name__ == "__main__" and sys.argv[1] == "train":
    texts = Path(sys.argv[3]).read_text().strip().split("\n\n")
    columns = (zip(*map(str.split, text.splitlines()), strict=True) for text in texts)
    train(((of_words(words), labels) for words, labels in columns), sys.argv[2])
elif __name__ == "__main__":
    symbols, tagger, text = sys.argv[1], tagger_in(sys.argv[2]), Path(sys.argv[3]).read_text()
    if symbols == "words":
        for lines in map(str.splitlines, text.strip().split("\n\n")):
            labels = tagger.tag(of_words([line.split()[0] for line in lines]))
            print("\n".join(map("{} {}".format, lines, labels, strict=False)), end="\n\n")
    else:
        lines = text.splitlines()
        for header, residues in zip(lines[::2], lines[1::2], strict=True):
            print(header, residues, "".join(tagger.tag(of_residues(residues))), sep="\n")

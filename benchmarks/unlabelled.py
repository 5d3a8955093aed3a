"""Entity F1 from 50 labelled Spanish sentences, with and without 1,000 unlabelled ones.

python -m benchmarks.unlabelled
"""

import warnings

import pymagic as pm
from benchmarks.label_data import read
from benchmarks.paper_tables import table

WORDS = {
    "B-PER": "José Juan Carlos Manuel Antonio Luis Miguel Francisco Javier Pedro Fernando Jorge",
    "B-LOC": "Madrid España Barcelona París Francia Brasil México Londres Sevilla Europa Rusia",
    "B-ORG": "EFE Gobierno PP PSOE Ayuntamiento Ministerio Congreso Universidad Junta Consejo",
    "O": "El La Los Las En Por Según Para Un Una",
}


def expectations(unlabelled):
    """State that each word that occurs has its label 70% of the time, or 90% for O."""
    seen = {token[0] for sentence, _ in unlabelled for token in sentence}
    return {
        f"{label} | word[0]={word}": 0.9 if label == "O" else 0.7
        for label, words in WORDS.items()
        for word in words.split()
        if word in seen
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    train, test = read("entities")
    unlabelled = [(sentence, None) for sentence, _ in train[-1000:]]
    settings = {"likelihood": {}, "entropy": {}}
    settings["expectation"] = {"expectations": expectations(unlabelled)}
    scores = {method: [] for method in settings}
    for first in range(0, 100, 20):
        labelled = train[first:7000:140]
        for method, options in settings.items():
            examples = labelled + unlabelled * (method != "likelihood")
            model = pm.Labeler("text").fit(examples, method, threads=1, **options)
            scores[method].append(model.evaluate(test, threads=1)["f1"])
    table("labelled sentences", {50: scores}, best=max)

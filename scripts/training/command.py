"""The command line of the training scripts."""

import argparse
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def run(recipes, description):
    """Train the models that the command line names, and write them to `pymagic/pretrained`."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("models", nargs="+", choices=recipes)
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared" / "data")
    parser.add_argument(
        "--cache",
        type=Path,
        default=ROOT / "build" / "training",
        help="a folder that keeps the pretrained network and ESM-2's vectors between runs",
    )
    arguments = parser.parse_args()
    arguments.cache.mkdir(parents=True, exist_ok=True)
    for name in arguments.models:
        model = recipes[name](arguments.data, arguments.cache)
        model.save(ROOT / "pymagic" / "pretrained" / f"{name}.model")

#!/bin/sh
# Rebuild the shipped `protein` model. The argument is the folder of reference data.
set -eu
python -m pymagic train align "${1:-../shared/data}/protein/train_pairs.fa" --pairs \
    --kind substitution-affine --end-gaps learned -o pymagic/pretrained/protein.model

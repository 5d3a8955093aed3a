"""The shipped model, and what users do with it."""

import pickle
import tracemalloc

import numpy as np
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

import pymagic as pm
from pymagic.core import _runtime

from ..conftest import ROOT
from .brute import random_rna

DECODERS = ["posterior", "centroid", "best"]
HAIRPIN = "GGGGCGAAAGCCCC"


@pytest.fixture(scope="module")
def rna():
    return pm.load("rna")


@pytest.mark.parametrize("decoder", DECODERS)
def test_t_is_u_in_any_case_and_letters_are_kept(rna, decoder):
    expected = rna.fold("GUGUGUGAAAACACACAC", decoder=decoder)
    assert expected.pairs[0] == (0, 17)
    for given in ("GTGTGTGAAAACACACAC", Seq("gtgtgtgaaaacacacac"), "GUGUGUGAAAACACACAC\r\n"):
        found = rna.fold(given, decoder=decoder)
        assert (found.pairs, found.score) == (expected.pairs, expected.score)
        assert found.sequence == str(given).strip()
    assert expected.score == pytest.approx(rna.score(expected.sequence, expected.dot_bracket))


def test_ambiguity_codes_stay_unpaired(rna):
    sequence = "GGGGCGRYSWKMBDHVNXCGCCCC"
    assert rna.fold(sequence).dot_bracket == "((((((............))))))"
    assert (rna.unpaired(sequence)[6:18] == 1).all()


@pytest.mark.parametrize(
    ("sequence", "message"),
    [
        ("HELLO WORLD", "position 2: 'E' is not a nucleotide"),
        ("GGG-AAA", "position 4: '-' .* gaps"),
        ("GGGſAAA", "position 4"),
        ("PIGPAG", "position 1.*protein"),
        ("", "empty"),
        (SeqRecord(Seq("MKVLAAGIV"), id="kinase"), "record 'kinase': position 4.*protein"),
        ("MKVHDRSWYKKMDDAGHRSTVW", "protein"),
        (None, "expected a sequence"),
    ],
)
def test_what_is_no_rna_is_refused(rna, sequence, message):
    with pytest.raises(pm.InputError, match=message):
        rna.fold(sequence)


@pytest.mark.parametrize("modified", ["IP", "ip", "IΨ", "??"])
def test_modified_bases_fold_as_unknown_ones(rna, modified):
    sequence = "CCAGACU{}GCAA{}CUGG".format(*modified)
    found, expected = rna.fold(sequence), rna.fold("CCAGACUNGCAANCUGG")
    assert (found.sequence, found.pairs, found.score) == (sequence, expected.pairs, expected.score)


def test_records_are_taken_wherever_a_sequence_is(rna, tmp_path):
    (path := tmp_path / "one.fa").write_text(f">hairpin and more\n{HAIRPIN}\n")
    (record,) = records = list(pm.read_sequences(path))
    folded = rna.fold(record)
    assert (folded.name, folded.pairs) == ("hairpin", rna.fold(HAIRPIN).pairs)
    assert rna.fold_many(records) == [folded]
    assert rna.score(record, folded) == pytest.approx(folded.score)
    assert rna.evaluate([(record, folded.pairs)])["f1"] == 100
    np.testing.assert_array_equal(rna.posterior(record), rna.posterior(HAIRPIN))
    with pytest.raises(pm.InputError, match="sequences as a list"):
        rna.fold_many(record)


def test_a_prediction_remembers_its_conditions(rna):
    values = [0.0, 2.0] * 7
    options = {"constraint": "x" + "." * 13, "reactivities": values, "probe": "dms"}
    expected = rna.posterior(HAIRPIN, **options)
    found = [rna.fold(HAIRPIN, decoder=decoder, **options) for decoder in DECODERS]
    found += rna.sample(HAIRPIN, **options)
    values.reverse()
    for each in found:
        np.testing.assert_array_equal(rna.posterior(HAIRPIN, **each.conditions), expected)
    assert rna.fold(HAIRPIN).conditions == {}


def test_a_batch_names_its_bad_record(rna):
    with pytest.raises(pm.InputError, match="record 2 'p53': position 2"):
        rna.fold_many([HAIRPIN, SeqRecord(Seq("MEEPQSD"), id="p53")])


@pytest.mark.parametrize("given", [Seq(HAIRPIN), SeqRecord(Seq(HAIRPIN)), {"tRNA": HAIRPIN}])
def test_a_batch_is_not_made_of_letters_or_of_keys(rna, given):
    with pytest.raises(pm.InputError, match="sequences as a list"):
        rna.fold_many(given)
    with pytest.raises(pm.InputError, match="constraints as a list"):
        rna.fold_many([HAIRPIN], constraints=5)


def test_a_long_perfect_stem_has_finite_probabilities(rna, isa):
    sequence = "G" * 200 + "AAAA" + "C" * 200
    matrix = rna.posterior(sequence)
    assert (matrix >= 0).all() and (matrix.sum(axis=1) <= 1).all()
    assert matrix[:200].sum() > 170
    assert np.isfinite(rna._input_space(sequence).expect(rna._fitted()).log_partition).all()


def test_a_forced_pair_is_certain(rna):
    constraint = "..(x.....)...."
    assert rna.posterior(HAIRPIN.replace("AAAG", "AAAU"), constraint=constraint)[2, 9] == 1


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ("(.....).......", "positions 1 and 7, but only AU, GC and GU"),
        ("...().........", "a hairpin needs 3"),
        ("......|.......", "no structure meets the constraint"),
        ("((...........)", r"position 1: '\(' is never closed"),
        ("..?...........", "position 3"),
        ("...", "3 characters for 14 bases"),
    ],
)
@pytest.mark.parametrize("decoder", DECODERS)
def test_an_impossible_constraint_is_an_error(rna, constraint, message, decoder):
    with pytest.raises(pm.InputError, match=message):
        rna.fold(HAIRPIN, constraint=constraint, decoder=decoder)


@pytest.mark.parametrize("decoder", DECODERS)
def test_probing_data_choose_between_rival_stems_despite_gaps(rna, decoder):
    sequence = "GGCGCC" + "AAAA" + "GGCGCC" + "AAAA" + "GGCGCC"
    for reactive, quiet in ((slice(0, 6), slice(20, 26)), (slice(20, 26), slice(0, 6))):
        values = np.full(26, np.nan)
        values[reactive], values[quiet], values[6:10] = 2, 0, -999
        brackets = rna.fold(sequence, reactivities=values, decoder=decoder).dot_bracket
        assert brackets[reactive] == "......" and "." not in brackets[quiet]
    for missing in (np.nan, -999, None):
        found = rna.fold(sequence, reactivities=[missing] * 26, decoder=decoder)
        assert found == rna.fold(sequence, decoder=decoder)


def test_masked_reactivities_are_missing(rna):
    values = np.ma.array([5.0] * len(HAIRPIN), mask=True)
    assert rna.fold(HAIRPIN, reactivities=values) == rna.fold(HAIRPIN)


def test_score_takes_what_fold_returns(rna):
    structure = rna.fold(HAIRPIN)
    assert rna.score(HAIRPIN, structure) == pytest.approx(structure.score)


@pytest.mark.parametrize("seed", [-1, "a"])
def test_a_bad_seed_is_refused(rna, seed):
    with pytest.raises(pm.InputError, match="seed"):
        rna.sample(HAIRPIN, seed=seed)


def test_dms_reads_only_a_and_c(rna):
    values = [5.0 * (base == "G") or np.nan for base in HAIRPIN]
    assert rna.fold(HAIRPIN, reactivities=values, probe="dms") == rna.fold(HAIRPIN)
    assert rna.fold(HAIRPIN, reactivities=values).pairs == []


def test_moments_under_the_shipped_model_count_its_pairs(rna):
    moments = rna.moments(HAIRPIN, weighted=True)
    pairs = np.array([name.startswith("pair[") for name in moments.names])
    assert moments.mean @ pairs == pytest.approx(rna.posterior(HAIRPIN).sum() / 2, abs=1e-5)
    sizes = [len(structure.pairs) for structure in rna.sample(HAIRPIN, 20_000, seed=0)]
    assert pairs @ moments.covariance @ pairs == pytest.approx(np.var(sizes), rel=0.15)


def test_gamma_trades_precision_for_pairs(rna):
    sequence = random_rna(150, 3)
    counts = [len(rna.fold(sequence, gamma=gamma).pairs) for gamma in (1, 4, 16)]
    assert counts[0] < counts[1] < counts[2]
    certain = np.argwhere(np.triu(rna.posterior(sequence)) > 0.5).tolist()
    assert list(map(list, rna.fold(sequence, decoder="centroid").pairs)) == certain


def test_samples_follow_the_pair_probabilities(rna):
    sequence, seen = random_rna(120, 4), np.zeros((120, 120))
    for structure in rna.sample(sequence, 2000, seed=0):
        for pair in structure.pairs:
            seen[pair] += 1 / 2000
    np.testing.assert_allclose(seen, np.triu(rna.posterior(sequence)), atol=0.05)
    assert structure.score == pytest.approx(rna.score(sequence, structure.pairs))


@pytest.mark.parametrize("decoder", DECODERS)
def test_results_depend_on_no_batch_thread_or_processor(rna, decoder, isa):
    sequences = [random_rna(length, length) for length in (1, 5, 400, 33, 90, 500, 64)]
    alone = [rna.fold(sequence, decoder=decoder) for sequence in sequences]
    assert rna.fold_many(sequences, decoder=decoder, threads=3) == alone
    assert pickle.loads(pickle.dumps(rna)).fold_many(sequences, decoder=decoder) == alone
    _runtime.use_isa("baseline")
    assert [s.pairs for s in rna.fold_many(sequences, decoder=decoder)] == [s.pairs for s in alone]


def test_past_the_limit_only_max_span_folds(rna):
    sequence = random_rna(12_000, 0)
    tracemalloc.start()
    with pytest.raises(pm.InputError, match=r"12,000 bases.*max_span"):
        rna.fold(sequence)
    assert tracemalloc.get_traced_memory()[1] < 1e6
    tracemalloc.stop()
    pairs = rna.fold(sequence, max_span=60).pairs
    assert len(pairs) > 1000 and max(j - i for i, j in pairs) < 60


def test_training_says_which_pairs_it_cannot_use():
    examples = [("GGAACCAAACCAAGG", "((..[[...))..]]"), ("GAAAAAGCAGC", "(....)((.))")]
    message = r"4 of 7 base pairs \(1 are not AU, GC or GU, 1 close too short a hairpin, 2 cross"
    with pytest.warns(pm.InputWarning, match=message):
        folder = pm.Folder("g6").fit(examples)
    assert folder.training["unused"] == {"non_canonical": 1, "short_hairpin": 1, "pseudoknot": 2}


@pytest.mark.filterwarnings("ignore::pymagic.InputWarning")
@pytest.mark.parametrize(
    ("options", "settings", "least"),
    [
        ({"kind": "g6"}, {"method": "zscore"}, 45),
        ({"kind": "loops"}, {}, 75),
        ({"kind": "loops", "context": True}, {"epochs": 60}, 75),
    ],
)
def test_a_family_is_learned_from_a_few_members(options, settings, least):
    family = pm.read_structures(ROOT / "examples" / "trna.dbn")
    folder = pm.Folder(**options).fit(family[::2], threads=1, **settings)
    assert folder.evaluate(family[1::2])["f1"] > least


@pytest.mark.parametrize(("name", "floor"), [("newfam_dev", 70), ("testA", 67)])
def test_the_shipped_model_keeps_its_accuracy(rna, data, name, floor):
    assert rna.evaluate(pm.read_structures(data / "rna" / f"{name}.dbn"))["f1"] > floor


def test_uniform_probabilities_match_viennarna():
    """At a huge kT, ViennaRNA weighs alike all structures whose loops are within its limit."""
    vienna = pytest.importorskip("RNA")
    sequence, details = random_rna(36, 5), vienna.md()
    details.betaScale, details.dangles = 1e6, 0
    compound = vienna.fold_compound(sequence, details)
    compound.exp_params_rescale(0.0)
    compound.pf()
    folder = pm.Folder("loops")
    folder.weights = {}
    expected = np.array(compound.bpp())[1:, 1:]
    np.testing.assert_allclose(np.triu(folder.posterior(sequence)), expected, atol=1e-4)

"""`align_multiple`, as its users call it."""

import io
import pickle
import subprocess

import numpy as np
import pytest
from Bio import Phylo
from Bio.Align import Alignment
from Bio.Seq import Seq, reverse_complement, translate
from Bio.SeqRecord import SeqRecord

import pymagic as pm
from pymagic.io.alignments import read_rows
from pymagic.multiple import guide, plan

from ..conftest import ROOT
from .families import simulated, ungapped, without_empty_columns

GLOBINS = list(pm.read_sequences(ROOT / "examples" / "globins.fa"))
ALPHA = GLOBINS[0].sequence


def sp(truth, alignment):
    return pm.evaluate_multiple([truth], [alignment])["sp"]


@pytest.mark.parametrize("count", [2, 3, 20, plan.MOST_BLOCKS + 20, 250])
def test_any_size_recovers_the_truth_whatever_the_threads_and_the_order(count):
    truth = simulated(count)
    found = pm.align_multiple(ungapped(truth), threads=1)
    rows = list(found)
    assert isinstance(found, Alignment) and ungapped(rows) == ungapped(truth)
    assert rows == without_empty_columns(rows)
    assert sp(truth, found) > 95
    again = pm.align_multiple(truth[::-1], threads=3)
    assert list(again)[::-1] == rows
    assert np.array_equal(again.column_confidence, found.column_confidence)
    leaves = Phylo.read(io.StringIO(found.tree), "newick").get_terminals()
    assert sorted(int(leaf.name) for leaf in leaves) == list(range(1, count + 1))


def test_rows_are_those_that_biopython_makes():
    found = pm.align_multiple(simulated(6, letters="ACGT", change=0.3))
    rows, shape = list(found), found.shape
    assert "coordinates" not in vars(found)
    plain = Alignment(found.sequences, found.coordinates)
    assert (rows, shape, str(found)) == (list(plain), plain.shape, str(plain))
    assert np.array_equal(
        plain.coordinates, Alignment.parse_printed_alignment([x.encode() for x in rows])[1]
    )
    for coordinates in (found.coordinates, found.coordinates[:, 1:-1], found.coordinates[:, ::-1]):
        found.coordinates = coordinates
        plain = Alignment(found.sequences, coordinates)
        assert list(found) == list(plain) and found[-1] == plain[-1] and found[:, 3] == plain[:, 3]
        assert found.format("fasta") == plain.format("fasta")


def test_two_sequences_get_the_pairwise_alignment():
    model, pair = pm.load("protein"), [x.sequence for x in GLOBINS[:2]]
    assert list(pm.align_multiple(pair, model)) == list(model.align(*pair))


def test_records_and_their_letters_are_kept():
    texts = ["mkvLAAGUXHEW*", "MKV-LAAG.CHEW", "MKVLAAGCHEW", "mkvlaagchew", "W"]
    records = [SeqRecord(Seq(x), f"s{k}", description=f"about {k}") for k, x in enumerate(texts)]
    found = pickle.loads(pickle.dumps(pm.align_multiple(records)))
    assert ungapped(found) == [x.replace("-", "").replace(".", "") for x in texts]
    assert [(x.id, x.description) for x in found.sequences] == [
        (x.id, x.description) for x in records
    ]
    assert found[1] == found[2] == found[3].upper()
    assert found.counts().identities > 0
    assert [x.id for x in pm.align_multiple(GLOBINS).sequences] == [x.name for x in GLOBINS]


@pytest.mark.parametrize("texts", [["MKV"], ["MKV"] * 3, ["A"], ["W", "K"], ["XXXX", "XX"]])
def test_the_smallest_families(texts):
    found = pm.align_multiple(texts)
    assert ungapped(found) == texts and found.length == len(texts[0])
    assert 0 <= found.confidence <= 1


@pytest.mark.parametrize("count", [8, 200])
def test_fragments_and_a_very_long_member_find_their_places(count):
    truth = simulated(count, 150)
    for k in range(0, count, 2):
        start = 60 * (k % 3)
        truth[k] = ("-" * start + truth[k][start : start + 45]).ljust(len(truth[1]), "-")
    flank = ungapped(simulated(1, 2000, seed=9))[0]
    pad = "-" * len(flank)
    truth = [flank + x + flank[::-1] if k == 1 else pad + x + pad for k, x in enumerate(truth)]
    found = pm.align_multiple(truth)
    assert sp(truth, found) > 90
    assert sp([truth[1], truth[3]], found) > 90


@pytest.mark.parametrize("count", [12, 100])
@pytest.mark.parametrize("letters", ["ACGT", "ACDEFGHIKLMNPQRSTVWY"])
def test_reads_find_their_places_along_one_whole_sequence(letters, count):
    whole = ungapped(simulated(1, 300, letters))[0]
    starts = np.linspace(0, len(whole) - 60, count).astype(int)
    truth = [whole, *(("-" * k + whole[k : k + 60]).ljust(len(whole), "-") for k in starts)]
    found = pm.align_multiple(truth)
    assert list(found) == list(pm.align_multiple(ungapped(truth[1:]), add=[whole])) == truth
    assert found.confidence > 0.8
    leaves = Phylo.read(io.StringIO(found.tree), "newick").get_terminals()
    assert sorted(int(leaf.name) for leaf in leaves) == list(range(1, count + 2))


def test_reads_with_insertions_and_overhangs_leave_an_alignment_as_it_is():
    existing = list(pm.align_multiple(GLOBINS[:2]))
    reads = ["PPPGP" + ALPHA[:40], ALPHA[45:70] + "GPGP" + ALPHA[70:95], ALPHA[100:] + "PGPPP"]
    rows = list(found := pm.align_multiple(reads, add=existing))
    assert without_empty_columns(rows[:2]) == existing and ungapped(rows[2:]) == reads
    assert rows == without_empty_columns(rows)
    shared = [sum(x == y != "-" for x, y in zip(row, rows[0], strict=True)) for row in rows[2:]]
    assert np.allclose(shared, [40, 50, len(ALPHA) - 100], atol=1)
    assert list(map(len, found.residue_confidence[2:])) == list(map(len, reads))


def test_distant_relatives_do_not_pull_near_identical_ones_apart():
    rng, scores = np.random.default_rng(0), []
    for _ in range(8):
        pairs = []
        for record in GLOBINS:
            text, (a, b) = record.sequence, sorted(rng.choice(range(10, 130, 5), 2, replace=False))
            pairs.append((f"{text[:b]}---{text[b:]}", f"{text[:a]}-{text[a + 1 : b]}WCM{text[b:]}"))
        found = pm.align_multiple([row for pair in pairs for row in pair])
        scores += [sp(pair, found) for pair in pairs]
    assert np.mean(scores) > 98.7


def test_sorting_the_rows_sorts_their_confidence():
    found = pm.align_multiple(GLOBINS)
    before = {x.id: y for x, y in zip(found.sequences, found.residue_confidence, strict=True)}
    found.sort(reverse=True)
    assert [x.id for x in found.sequences] == sorted(before, reverse=True)
    assert all(
        before[x.id] is y for x, y in zip(found.sequences, found.residue_confidence, strict=True)
    )


def test_sequences_that_nothing_tells_apart_are_not_compared_in_all_pairs(monkeypatch):
    compared, score_all = [], guide.score_all

    def counted(scoring, queries, targets, threads):
        compared.append(len(queries.codes) * len(targets.codes))
        return score_all(scoring, queries, targets, threads)

    monkeypatch.setattr(guide, "score_all", counted)
    found = pm.align_multiple(["KLMW"], add=["MKLMW"] * 4000)
    assert list(found) == ["MKLMW"] * 4000 + ["-KLMW"]
    assert sum(compared) < 4000**2 / 5


@pytest.mark.parametrize(
    ("sequences", "options", "message"),
    [
        ([], {}, "no sequence"),
        ("MKV", {}, "as a list"),
        ([GLOBINS[0], pm.Record("hole", "hole", "--")], {}, r"sequence 2 \(hole\) is empty"),
        ([*GLOBINS, pm.Record("gene", "", "ACGT" * 9)], {}, r"5 \(gene\) looks like DNA"),
        (["ACGT" * 9, "AGCT" * 9, GLOBINS[0]], {}, r"3 \(HBA_HUMAN\) has 'L'"),
        (["MKV", "MK!V"], {}, "sequence 2, position 3"),
        (["MKV", 5], {}, "sequence 2 must be"),
        (["MKVL" * 10_000, "W", "LVKM" * 10_000], {}, "sequence 1 and sequence 3: .* limit"),
        (GLOBINS, {"model": "rna"}, "must be an Aligner"),
        (GLOBINS, {"trim": 50}, "from 0 to 1"),
        (["WWWWCC", "PPGPDG"], {"trim": 1}, "leaves no column"),
        (GLOBINS, {"threads": 0}, "threads"),
        (GLOBINS, {"keep_length": True}, "give --add"),
        (GLOBINS, {"both_strands": True}, "two strands"),
        (GLOBINS, {"add": ["MK-V", "MKV"]}, "aligned sequence 2 has 3 columns"),
        (["ATGAAA", "ATGAA"], {"codon": True}, "sequence 2 has a broken frame"),
        (["ATGAAA", "ATGTGAAAA"], {"codon": True}, "sequence 2 has the stop codon TGA at base 4"),
        (["ATGAAA", "MKLMKL"], {"codon": True}, "sequence 2 is not coding DNA"),
        (["ATGAAA"], {"codon": True, "add": ["AT---GAAA"]}, "a gap splits a codon"),
        (["ATGAAA"], {"codon": True, "genetic_code": 99}, "unknown genetic code"),
        (["ATGAAA"], {"codon": True, "model": "NUC.4.4"}, "must be for proteins"),
    ],
)
def test_bad_input_is_refused_by_name(sequences, options, message):
    with pytest.raises(pm.InputError, match=message):
        pm.align_multiple(sequences, **options)


def one_hot(sequences):
    return [np.eye(32)[[ord(letter) % 32 for letter in x]] for x in sequences]


@pytest.mark.parametrize("model", ["BLOSUM62", "protein-matrix", "local", "trained", "embedding"])
def test_any_aligner_can_be_the_model(model):
    examples = [simulated(2, change=0.3, seed=seed) for seed in range(20)]
    if model == "local":
        model = pm.load("protein").with_mode("local")
    elif model == "trained":
        model = pm.Aligner("affine").fit(examples)
    elif model == "embedding":
        model = pm.Aligner("embedding", embedder=one_hot).fit(examples, epochs=1)
    for truth in (simulated(5, seed=1), simulated(100, seed=1)):
        assert sp(truth, pm.align_multiple(truth, model)) > 90


@pytest.mark.parametrize("count", [6, 150])
@pytest.mark.parametrize("letters", ["ACGT", "acgu"])
def test_nucleotides_are_turned_to_the_strand_of_the_first(letters, count):
    truth = simulated(count, 120, letters, change=0.03)
    turned = [k for k in range(1, count) if k % 3]
    flip = str.maketrans(letters, letters[::-1])
    given = [x[::-1].translate(flip) if k in turned else x for k, x in enumerate(ungapped(truth))]
    found = pm.align_multiple(given, both_strands=True)
    assert found.reversed == turned and ungapped(found) == ungapped(truth)
    assert sp([x.upper() for x in truth], found) > 93
    assert ungapped(pm.align_multiple(given)) == given


def test_reads_take_their_strand_from_a_whole_sequence_anywhere_in_the_input():
    whole = ungapped(simulated(1, 3000, "ACGT"))[0]
    reads = [whole[k : k + 60] for k in range(0, 2900, 30)]
    given = [reverse_complement(x) if k % 2 else x for k, x in enumerate(reads)]
    found = pm.align_multiple([*given[:2], whole, *given[2:]], both_strands=True)
    assert ungapped(found) == [*reads[:2], whole, *reads[2:]]


def coding(protein, rng):
    codons = [a + b + c for a in "ACGT" for b in "ACGT" for c in "ACGT"]
    return "".join(rng.choice([x for x in codons if translate(x) == y]) for y in protein)


def test_codons_follow_their_translation():
    rng, proteins = np.random.default_rng(0), [x.sequence + "*" for x in GLOBINS]
    genes = [coding(protein, rng) for protein in proteins]
    given = [genes[0], genes[0].lower(), reverse_complement(genes[0][30:])]
    found = pm.align_multiple(given, codon=True, both_strands=True)
    assert list(found) == [*given[:2], "-" * 30 + genes[0][30:]]
    for trim in (0.8, None):
        found = pm.align_multiple(genes, codon=True, trim=trim)
        expected = pm.align_multiple(proteins, trim=trim)
        assert [translate(row, gap="-") for row in found] == list(expected)
    added = pm.align_multiple([genes[0][9:]], codon=True, add=found)
    assert list(added)[:4] == list(found) and added[4][30:120] == found[0][30:120]
    assert pm.align_multiple(["ATGTGAAAA"], codon=True, genetic_code=2)[0] == "ATGTGAAAA"


@pytest.mark.parametrize(("old", "new"), [(1, 1), (3, 2), (150, 4), (4, 150)])
def test_adding_keeps_the_existing_alignment(old, new):
    truth = simulated(old + new, 90, change=0.08)
    existing = without_empty_columns(truth[:old])
    found = pm.align_multiple(ungapped(truth[old:]), add=existing)
    assert without_empty_columns(list(found)[:old]) == existing
    assert ungapped(found) == ungapped(truth)
    assert sp(truth, found) > sp(truth, pm.align_multiple(truth)) - 2


def test_two_alignments_merge_as_they_are():
    first, second = ["MKVLAAGHEW---", "---MKVLAAGHEW"], ["MKVLAAGHEWD--", "--MKVLAAGHEWD"]
    rows = list(pm.align_multiple(second, add=first))
    assert without_empty_columns(rows[:2]) == first and without_empty_columns(rows[2:]) == second


def test_keeping_the_length_deletes_insertions_and_says_so():
    existing = list(pm.align_multiple(GLOBINS[:2]))
    longer = ALPHA[:100] + "GPGPGPG" + ALPHA[100:]
    with pytest.warns(pm.InputWarning, match="deleted 7 inserted"):
        found = pm.align_multiple([longer], add=existing, keep_length=True)
    assert list(found)[:2] == existing and len(found[2]) == len(existing[0])
    assert len(found.sequences[2]) == len(found.residue_confidence[2]) == len(ALPHA)


def test_trimming_drops_exactly_the_doubtful_columns():
    whole, trimmed = pm.align_multiple(GLOBINS), pm.align_multiple(GLOBINS, trim=0.8)
    kept = whole.column_confidence >= 0.8
    assert 0 < kept.sum() < len(kept)
    assert list(trimmed) == ["".join(np.array(list(row))[kept]) for row in whole]
    assert np.array_equal(trimmed.column_confidence, whole.column_confidence[kept])
    assert list(map(len, whole.residue_confidence)) == [len(x.sequence) for x in GLOBINS]


def test_unrelated_sequences_get_little_confidence():
    strangers = [ungapped(simulated(1, 100, seed=seed))[0] for seed in range(6)]
    assert pm.align_multiple(strangers).confidence < 0.5
    assert pm.align_multiple(simulated(6, 100)).confidence > 0.9


def test_a_fragment_leaves_the_confidence_of_the_others_alone():
    whole, more = (pm.align_multiple(x).residue_confidence[1] for x in (GLOBINS, [*GLOBINS, "W"]))
    assert more.mean() == pytest.approx(whole.mean(), abs=0.02)


def test_the_progress_bar_counts_every_pair(monkeypatch):
    bars = []

    class Bar(plan.tqdm):
        def close(self):
            bars.append((self.n, self.total))
            super().close()

    monkeypatch.setattr(plan, "tqdm", Bar)
    pm.align_multiple(simulated(200), threads=1, progress=True)
    assert bars[0][0] == bars[0][1] > 200


def test_sp_and_tc_count_only_what_is_trusted():
    reference = ("ACDEf", "AC-Ef", "A-DEy")
    result = pm.evaluate_multiple([reference], [["WWWWW-", "A-DE-Y", "ACDEF-", "-ACEF-"]])
    # Of the 8 pairs, A loses two and C its one; the columns of D and E are whole.
    assert (result["sp"], result["tc"], result["families"]) == (62.5, 50, 1)
    with pytest.raises(pm.InputError, match="lacks the sequence of 3"):
        pm.evaluate_multiple([reference], [reference[:2]])
    with pytest.raises(pm.InputError, match="2 alignments for 1 ref"):
        pm.evaluate_multiple([reference], [reference, reference])


def test_it_is_more_accurate_than_mafft(data, tmp_path):
    references = pm.read_alignments(sorted((data / "protein/msa/sabre/ref").iterdir())[::12])
    theirs = []
    for reference in references:
        (path := tmp_path / "in.fa").write_text("".join(f">s\n{x}\n" for x in reference.sequences))
        with open(tmp_path / "out.fa", "w") as out:
            subprocess.run(["mafft", "--quiet", "--amino", "--auto", path], stdout=out, check=True)
        theirs.append(read_rows(tmp_path / "out.fa"))
    assert pm.evaluate_multiple(references)["sp"] > pm.evaluate_multiple(references, theirs)["sp"]


def test_workers_give_the_same_alignment():
    distributed = pytest.importorskip("distributed")
    from ..remote.test_clusters import local_cluster

    family = simulated(300)
    with local_cluster(2) as cluster, distributed.Client(cluster, set_as_default=False) as client:
        found = pm.align_multiple(family, scheduler=client)
        tasks = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert list(found) == list(pm.align_multiple(family)) and all(tasks.values())

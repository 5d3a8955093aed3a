import numpy as np
import pytest

import pymagic as pm
from pymagic.homology import sketches

from ..conftest import ROOT
from ..samples import written

AMINO_ACIDS = list("ACDEFGHIKLMNPQRSTVWY")


def families(count, size, change, letters=AMINO_ACIDS):
    """Return shuffled sequences, and the family of each. Members lose up to 20 first letters."""
    rng, found = np.random.default_rng(count), []
    for family in range(count):
        ancestor = rng.choice(letters, rng.integers(120, 200))
        for _ in range(size):
            changed = rng.random(len(ancestor)) < change
            member = np.where(changed, rng.choice(letters, len(ancestor)), ancestor)
            found.append(("".join(member[rng.integers(20) :]), family))
    return zip(*[found[k] for k in rng.permutation(len(found))], strict=True)


def same_groups(first, second):
    return len(set(first)) == len(set(second)) == len(set(zip(first, second, strict=True)))


@pytest.mark.parametrize("exhaustive", [True, False])
@pytest.mark.parametrize(("letters", "change"), [(AMINO_ACIDS, 0.25), (list("ACGU"), 0.1)])
def test_clusters_are_the_families(exhaustive, letters, change, monkeypatch):
    monkeypatch.setattr(sketches, "MIN_NEIGHBOURS", 5)
    sequences, truth = families(50, 4, change, letters)
    clusters = pm.cluster(sequences, exhaustive=exhaustive, threads=1)
    assert same_groups(clusters, truth)
    assert (clusters == pm.cluster(sequences, exhaustive=exhaustive, threads=2)).all()


def test_sets_keep_families_whole_and_sizes_even():
    sequences, truth = families(20, 3, 0.3)
    family = dict(zip(sequences, truth, strict=True))
    divisions = [pm.split(sequences, 0.25), *pm.folds(sequences, 4, seed=1)]
    for train, test in divisions:
        assert (len(test), sorted(train + test)) == (15, sorted(sequences))
        assert not {family[x] for x in train} & {family[x] for x in test}
    assert sorted(x for _, test in divisions[1:] for x in test) == sorted(sequences)
    assert pm.split(sequences, 0.25) == divisions[0] != pm.split(sequences, 0.25, seed=2)


def test_redundancy_goes_by_identity_to_the_longest():
    sequences, truth = families(6, 4, 0.1)
    longest = [
        max(len(x) for x, f in zip(sequences, truth, strict=True) if f == k) for k in range(6)
    ]
    assert sorted(map(len, pm.nonredundant(sequences, identity=60))) == sorted(longest)
    copies = [*sequences, sequences[0].lower(), sequences[1][30:45]]
    assert pm.nonredundant(copies, identity=99) == list(sequences)


def test_a_chain_of_homologues_is_one_cluster():
    (a, b, c), _ = families(3, 1, 0)
    assert pm.cluster([a, b, c, a + b]).tolist() == [0, 0, 1, 0]


def unrelated(count, length, letters=AMINO_ACIDS, seed=0):
    return list(map("".join, np.random.default_rng(seed).choice(letters, (count, length))))


@pytest.mark.parametrize("exhaustive", [True, False])
@pytest.mark.parametrize(("letters", "change"), [(AMINO_ACIDS, 0.25), (list("ACGU"), 0.05)])
def test_an_inner_domain_links_its_owners(exhaustive, letters, change):
    domains, truth = families(8, 2, change, letters)
    flanks = iter(unrelated(32, 500, letters))
    sequences = [next(flanks) + domain[-90:] + next(flanks) for domain in domains]
    assert same_groups(pm.cluster(sequences, exhaustive=exhaustive), truth)
    assert len(pm.nonredundant(sequences, exhaustive=exhaustive)) == 8
    assert pm.cluster(sequences, identity=70).max() == 15


@pytest.mark.parametrize("letters", ["LLIVFAW", "QQQPSN"])
def test_a_shared_composition_is_no_link(letters):
    stretches, bodies = unrelated(20, 120, list(letters), 1), unrelated(20, 300)
    sequences = [x + y for x, y in zip(stretches, bodies, strict=True)]
    assert pm.cluster(sequences).tolist() == list(range(20))


def test_near_copies_are_linked_whatever_their_composition():
    assert pm.cluster(["Q" * 150, "Q" * 70 + "P" + "Q" * 70, *unrelated(1, 99)]).tolist() == [
        0,
        0,
        1,
    ]


def test_tags_and_primers_are_no_link():
    bodies = unrelated(10, 100)
    tagged = ["MGSSHHHHHHSSGLVPRGSH" + x + "AAALEHHHHHH" for x in bodies]
    assert pm.cluster([*tagged, bodies[3]]).tolist() == [*range(10), 3]
    primed = ["GGGAACGACUCGAGUAGAGUCGAAAA" + x for x in unrelated(10, 200, list("ACGU"))]
    assert pm.cluster(primed).tolist() == list(range(10))


def test_an_alignment_joins_its_rows():
    references = pm.read_alignments(ROOT / "examples" / "references")
    last = references[1].sequences[-1]
    assert pm.cluster([*references, last]).tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pm.split(["MKVLAW"] * 9), "1 cluster of homologues, too few for 2 sets"),
        (lambda: pm.split(["MKV", "W!"]), "sequence 2, position 2"),
        (lambda: pm.split(["MKV", "WW"], 20), "between 0 and 1"),
        (lambda: pm.cluster(["MKV"], identity=0.3), "percentage"),
        (lambda: pm.cluster([(["a", "word"], "OO")]), "no protein or nucleotide"),
        (lambda: pm.cluster(["A"] * 200_001), "at most 200,000"),
        (lambda: pm.cluster(["A" * 100_001]), "sequence 1: 100,001 letters are past the limit"),
        (lambda: pm.folds(["MKV", "WW"], 3), "too few for 3 sets"),
        (lambda: pm.cluster([]), "no sequences"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(pm.InputError, match=message):
        call()


def test_one_large_cluster_brings_a_warning():
    (a, b), _ = families(2, 1, 0)
    with pytest.warns(pm.InputWarning, match="one cluster holds 20 of the 21"):
        assert pm.split([a] * 20 + [b], 0.5) in (([a] * 20, [b]), ([b], [a] * 20))


def test_the_command_writes_the_sets_and_their_table(run, tmp_path):
    sequences, truth = families(10, 2, 0.2)
    path = written(tmp_path, "".join(f">s{k} note\n{x}\n" for k, x in enumerate(sequences)))
    assert run("split", path, "-o", tmp_path / "out").returncode == 0
    table = (tmp_path / "out" / "sets.tsv").read_text()
    assert table == run("split", path).stdout
    names, clusters, sets = zip(*map(str.split, table.splitlines()[1:]), strict=True)
    assert same_groups(clusters, truth)
    tested = [x.header for x in pm.read_sequences(tmp_path / "out" / "test.fa")]
    assert tested == [f"{x} note" for x, s in zip(names, sets, strict=True) if s == "test"]
    assert "exists already" in run("split", path, "-o", tmp_path / "out").stderr
    assert run("split", path, "--nonredundant").stdout.count(">") == 10


def test_the_command_keeps_references_whole(run, tmp_path):
    folder = ROOT / "examples" / "references"
    run("split", folder, "--folds", 2, "-o", tmp_path)
    back = pm.read_alignments([tmp_path / "fold1.train.sto", tmp_path / "fold1.test.sto"])
    assert sorted(x.sequences for x in back) == sorted(
        x.sequences for x in pm.read_alignments(folder)
    )


def labelled(spoil=None):
    rng = np.random.default_rng(0)
    labels = {n: "".join(rng.choice(list("HEC"), n - (n == spoil))) for n in range(61, 67)}
    return "".join(f">s{n}\n{unrelated(1, n, seed=n)[0]}\n{x}\n" for n, x in labels.items())


def test_labels_are_never_taken_for_residues(run, tmp_path):
    path, globins = written(tmp_path, labelled()), ROOT / "examples" / "globins.fa"
    for result in (
        run("split", "-", stdin=labelled()),
        run("split", globins, path),
        run("align", "--all", path),
    ):
        assert (result.returncode, "a line of labels" in result.stderr) == (2, True)
    assert "as labels; 6 clusters" in run("split", path).stderr
    assert "61 labels for 62 residues" in run("split", written(tmp_path, labelled(62))).stderr
    columns = written(tmp_path, "M\tC\nK\tH\nV\tH\n\nL\tC\nA\tE\n\n" * 4)
    assert "is no protein or nucleotide sequence" in run("split", columns).stderr


def test_two_full_lines_are_one_sequence(tmp_path):
    path = written(tmp_path, "".join(f">a\n{x}\n{'A' * 60}\n" for x in unrelated(3, 60)))
    assert [len(x.sequence) for x in pm.read_sequences(path)] == [120] * 3


def test_a_bad_folder_is_refused_before_the_input_is_read(run, tmp_path):
    path = written(tmp_path, "")
    assert "cannot write in" in run("split", path, "-o", path / "sets").stderr

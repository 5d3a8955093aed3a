import numpy as np
import pytest
from Bio import Align, AlignIO
from Bio.Seq import Seq, reverse_complement
from Bio.SeqRecord import SeqRecord
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import pymagic as pm
from pymagic.homology import clustering, sketches
from pymagic.homology.homologues import Search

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


def test_modified_bases_and_stops_are_accepted():
    rna, other = unrelated(2, 70, list("ACGU"))
    assert pm.cluster([rna, f"{rna[:30]}IP{rna[32:]}", other]).tolist() == [0, 0, 1]
    protein, other = unrelated(2, 70)
    assert pm.cluster([f"{protein}.", f"?{protein}*", other]).tolist() == [0, 0, 1]


def test_tags_and_primers_are_no_link():
    bodies = unrelated(10, 100)
    tagged = ["MGSSHHHHHHSSGLVPRGSH" + x + "AAALEHHHHHH" for x in bodies]
    assert pm.cluster([*tagged, bodies[3]]).tolist() == [*range(10), 3]
    primed = ["GGGAACGACUCGAGUAGAGUCGAAAA" + x for x in unrelated(10, 200, list("ACGU"))]
    assert pm.cluster(primed).tolist() == list(range(10))


@pytest.mark.parametrize("options", [{}, {"exhaustive": False}, {"identity": 80}])
@pytest.mark.parametrize("letters", ["ACGT", "acgu"])
def test_both_strands_are_compared(letters, options, monkeypatch):
    monkeypatch.setattr(sketches, "MIN_NEIGHBOURS", 5)
    sequences, truth = families(40, 2, 0.04, list("ACGT"))
    sequences = [reverse_complement(x) if k % 2 else x for k, x in enumerate(sequences)]
    sequences = [x.translate(str.maketrans("ACGT", letters)) for x in sequences]
    assert same_groups(pm.cluster(sequences, **options), truth)
    assert len(pm.nonredundant(sequences, **options)) == 40


@pytest.mark.parametrize("identity", [None, 60])
def test_shortcuts_give_the_result_of_testing_every_pair(identity, monkeypatch):
    """Large clusters with remote members, many of which do not match the first one."""
    monkeypatch.setattr(clustering, "_BLOCK", 4)
    sequences, _ = families(3, 40, 0.28 if identity else 0.55)
    sequences = sorted(sequences, key=len, reverse=True)
    pairs = np.array([(i, j, 0) for i in range(120) for j in range(i)])
    links = pairs[Search(sequences, False, identity, True, 1).are_homologues(pairs), :2]
    graph = coo_array((np.ones(len(links)), links.T), (120, 120))
    assert same_groups(pm.cluster(sequences, identity=identity), connected_components(graph)[1])
    kept = []
    for k in range(120):
        kept += [k] * set(kept).isdisjoint(links[links[:, 0] == k, 1])
    assert 3 < len(kept) < 100
    assert pm.nonredundant(sequences, identity=identity) == [sequences[k] for k in kept]


@pytest.mark.parametrize("job", [pm.nonredundant, pm.cluster])
def test_the_work_on_close_variants_grows_linearly(job, monkeypatch):
    scored, score_matrix = [], pm.Aligner.score_matrix

    def counted(self, queries, targets, **options):
        scored[-1] += len(queries) * len(targets)
        return score_matrix(self, queries, targets, **options)

    monkeypatch.setattr(pm.Aligner, "score_matrix", counted)
    variants, _ = families(1, 2000, 0.03)
    for count in (500, 2000):
        scored.append(0)
        assert len(set(job(variants[:count]))) == 1
    assert scored[1] < 4.5 * scored[0]


def test_a_large_input_is_offered_sketches_and_compared_in_full(monkeypatch, capsys):
    monkeypatch.setattr(clustering, "LARGE_INPUT", 1000)
    monkeypatch.delattr(sketches, "sketch")
    sequences, truth = families(10, 2, 0.3)
    assert same_groups(pm.cluster(sequences, progress=True), truth)
    assert "--sketches" in capsys.readouterr().err


def test_an_alignment_joins_its_rows():
    references = pm.read_alignments(ROOT / "examples" / "references")
    last = references[1].sequences[-1]
    assert pm.cluster([*references, last]).tolist() == [0, 1, 1]


def unrelated_rows(seed, letters=AMINO_ACIDS):
    """An alignment whose rows nothing else would join."""
    rows = [f"{x[: k + 9]}-{x[k + 9 :]}" for k, x in enumerate(unrelated(4, 50, letters, seed))]
    kind = {"molecule_type": "protein" if len(letters) > 4 else "RNA"}
    return Align.MultipleSeqAlignment(
        SeqRecord(Seq(row), f"f{seed}r{k}", annotations=kind) for k, row in enumerate(rows)
    )


@pytest.mark.parametrize(
    "convert",
    [
        lambda x: x,
        lambda x: x.alignment,
        lambda x: [str(row.seq) for row in x],
        lambda x: (str(x[0].seq), str(x[1].seq)),
    ],
)
def test_alignments_in_python_stay_whole(convert):
    first, second = map(unrelated_rows, (1, 2))
    row = str(second[1].seq).replace("-", "")
    assert pm.cluster([convert(first), convert(second), row]).tolist() == [0, 1, 1]
    for whole in (first, first.alignment):
        with pytest.raises(pm.InputError, match="rows of one alignment stay together"):
            pm.split(whole)


@pytest.mark.parametrize("letters", [AMINO_ACIDS, list("ACGU")])
@pytest.mark.parametrize("form", ["fasta", "stockholm", "clustal", "phylip-relaxed", "nexus"])
def test_alignment_files_stay_whole(form, letters, run, tmp_path):
    for seed in range(2):
        AlignIO.write(unrelated_rows(seed, letters), tmp_path / str(seed), form)
    assert "2 clusters" in run("split", tmp_path).stderr
    assert "rows of one alignment stay together" in run("split", tmp_path / "0").stderr


def seed_alignment(seed):
    rows = "".join(f"{x.id} {x.seq}\n" for x in unrelated_rows(seed, list("ACGU")))
    return f"# STOCKHOLM 1.0\n{rows}#=GC SS_cons <<<{'.' * 45}>>>\n//\n"


def test_a_seed_with_structures_stays_whole(run, tmp_path):
    path = written(tmp_path, "".join(map(seed_alignment, range(3))))
    assert "as structures; 3 clusters, the largest of 4" in run("split", path).stderr
    for train, test in pm.folds(pm.read_structures(path), 3):
        assert (len(train), len({x.name[:2] for x in test})) == (8, 1)
    path = written(tmp_path, seed_alignment(0))
    for options in ([], ["--by-sequence"]):
        assert "rows of one alignment stay together" in run("split", path, *options).stderr


def test_an_rfam_seed_stays_whole(data):
    clusters = pm.cluster(pm.read_structures(data / "rna" / "rfam" / "RF00032.sto"))
    assert set(clusters) == {0}


RNAS = [
    pm.Structure(x, [(0, 39)], f"RF0000{k % 4}|r{k} from a test")
    for k, x in enumerate(unrelated(12, 40, list("ACGU")))
]
NAMES = {x.name.split()[0]: f"family {k % 4}" for k, x in enumerate(RNAS)}


@pytest.mark.parametrize(
    "examples",
    [RNAS, [(x.sequence, x.dot_bracket) for x in RNAS], [[x.sequence, x.pairs] for x in RNAS]],
)
@pytest.mark.parametrize("divide", [pm.split, pm.folds])
def test_rnas_with_structures_need_their_families(divide, examples):
    with pytest.raises(pm.InputError, match="does not find RNA families"):
        divide(examples)
    assert divide(examples, by_sequence=True) == divide(examples, groups=range(12))


def test_the_command_asks_for_rna_families(run, tmp_path):
    path, folder = written(tmp_path, "".join(f"{x}\n" for x in RNAS)), tmp_path / "sets"
    refused = run("split", path, "-o", folder)
    assert (refused.returncode, folder.exists()) == (2, False)
    assert r"such as 'RF\d{5}'" in refused.stderr
    assert "12 clusters" in run("split", path, "--by-sequence").stderr
    assert "kept 12" in run("split", path, "--nonredundant").stderr
    assert "4 clusters" in run("split", path, "--groups", r"RF\d{5}", "-o", folder).stderr
    assert "4 clusters" in run("split", path, "--groups", folder / "sets.tsv").stderr
    (tmp_path / "wide").write_text("".join(f"{x}\t{y}\n" for x, y in NAMES.items()), "utf-16")
    path.write_text(path.read_text(), "utf-16")
    done = run("split", path, "--groups", tmp_path / "wide", "--encoding", "utf-16")
    assert "4 clusters" in done.stderr


@pytest.mark.parametrize("header", ["RF0000{family}_{k}", "p{k} a kinase, PF0000{family}.3"])
def test_accessions_in_names_are_families(header):
    sequences, _ = families(12, 1, 0)
    headers = [header.format(family=k % 2, k=k) for k in range(12)]
    records = [pm.Record(x.split()[0], x, y) for x, y in zip(headers, sequences, strict=True)]
    assert sorted(pm.split(records, 0.5)) == sorted([records[::2], records[1::2]])
    assert len(pm.split(records[::2], 0.5, by_sequence=True)[1]) == 3
    with pytest.raises(pm.InputError, match="unless you pass --by-sequence"):
        pm.split(records[::2])


def test_a_table_may_list_several_accessions_for_a_name():
    table = {"a": "PF00001;", "b": "PF00002;PF00001;", "c": "PF00002;", "d": "PF00003;"}
    records = [pm.Record(x, x, y) for x, y in zip(table, next(families(4, 1, 0)), strict=True)]
    assert pm.cluster(records, groups=table).tolist() == [0, 0, 0, 1]


def test_no_new_rfam_family_is_divided(data):
    sides = pm.split(pm.read_structures(data / "rna" / "newfam_dev.dbn"), groups=r"RF\d+")
    train, test = ({x.name[:7] for x in side} for side in sides)
    assert (train & test, len(train | test), len(sides[1])) == (set(), 125, 99)


@pytest.mark.parametrize(
    "groups", [NAMES, NAMES.values(), r"RF\d+", r"^(\w+)\|r\d+$", r"\d(?=.r.* a )"]
)
def test_groups_in_every_form(groups):
    assert pm.cluster(RNAS, groups=groups).tolist() == [0, 1, 2, 3] * 3


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{}\t{}\n"),
        ("\ufeffThe family of each RNA\r\n\r\nname,family\r\n", '"{}","{}",\r\n'),
        ("sep=;\n", ">{}; {}\n"),
        ("# and family\n", '{}   "{}"\n'),
        ("", "{1}\t{0}\n"),
        ("\tname\tlength\tFamily\n", "7\t{}\t40\t{}\n"),
        ("", "{1}\n"),
    ],
)
def test_tables_as_people_save_them(head, row, tmp_path):
    path = written(tmp_path, head + "".join(row.format(*x) for x in NAMES.items()))
    assert pm.cluster(RNAS, groups=path).tolist() == [0, 1, 2, 3] * 3


@pytest.mark.parametrize(
    ("row", "cause"),
    [("{}\t40\t{}\n", "over two columns"), ("other{}\t{}\n", "neither the names")],
)
def test_an_unclear_table_is_refused(row, cause, tmp_path):
    path = written(tmp_path, "".join(row.format(*x) for x in NAMES.items()))
    with pytest.raises(pm.InputError, match=cause):
        pm.cluster(RNAS, groups=path)


def test_families_add_to_homology():
    a, b, c, d = unrelated(4, 80)
    assert pm.cluster([a, b, b[5:], c, d], groups=[1, 1, 2, 2, None]).tolist() == [0, 0, 0, 0, 1]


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
        (lambda: pm.split(RNAS, groups="RF00001"), "r0: the groups give it no family"),
        (lambda: pm.split(RNAS, groups="lost.tsv"), "it is no file"),
        (lambda: pm.split(RNAS, groups="(RF"), "no file, and no pattern"),
        (lambda: pm.cluster([*unrelated(3, 90), "ACGT" * 9]), "sequence 4 looks like DNA"),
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

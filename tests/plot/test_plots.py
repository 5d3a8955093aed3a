import io
import re
import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from IPython.core.formatters import DisplayFormatter

import pymagic as pm
from pymagic.plot import display
from pymagic.plot._layout import PAIR_WIDTH, positions
from pymagic.rna.structure import Structure

from ..conftest import ROOT
from ..samples import written

EXAMPLES = ROOT / "examples"
A, B = "HEAGAWGHEE", "PAWHEAE"


@pytest.fixture(scope="module")
def labeler():
    return pm.Labeler("window", radius=1).fit([("MKVLLLLAKR", "ii$$$$$<oo")] * 3)


def test_the_heat_map_holds_the_matrix():
    heat, compared, _ = pm.plot.matrix(pm.load("PAM250")).axes
    letters = [tick.get_text() for tick in heat.get_xticklabels()]
    scores = pm.load("PAM250").substitution_matrix
    assert heat.images[0].get_array().tolist() == [[scores[x, y] for y in letters] for x in letters]
    assert [11, 17] in compared.collections[1].get_offsets().tolist()  # W with W in each


def test_the_map_holds_the_posteriors_and_a_large_one_keeps_its_peaks():
    model = pm.load("protein")
    axes = pm.plot.posterior(model, A, B).axes[0]
    assert np.array_equal(axes.images[0].get_array(), model.posterior(A, B))
    long = "".join(np.random.default_rng(0).choice(list("ACDEFGHIKLMNPQRSTVWY"), 900))
    shrunk = pm.plot.posterior(model, long, long).axes[0].images[0].get_array()
    assert shrunk.shape == (450, 450)
    assert shrunk.diagonal().min() > 0.9


def test_rna_is_drawn_with_even_rungs_and_without_collisions():
    for trna in pm.read_structures(EXAMPLES / "trna.dbn")[:10]:
        points = positions(len(trna.sequence), trna.pairs)
        widths = [np.linalg.norm(points[i] - points[j]) for i, j in trna.pairs]
        assert widths == pytest.approx([PAIR_WIDTH] * len(widths), abs=1e-4)
        assert min(np.linalg.norm(x - y) for x, y in combinations(points, 2)) > 0.9


@pytest.mark.parametrize("brackets", [".", "()", "....", "((..[[..))..]]", "(())((...))"])
def test_any_structure_can_be_drawn_and_a_name_stays_text(brackets):
    drawn = Structure.from_dot_bracket("A" * len(brackets), brackets, r"$\bad{$ <b>")
    figure = pm.plot.structure(drawn)
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert sum(len(x.get_segments()) for x in figure.axes[0].collections[:2]) == len(drawn.pairs)
    assert ElementTree.fromstring(f"<p>{display.structure_html(drawn)}</p>").find(".//b") is None


@pytest.mark.parametrize(
    "options",
    [{"constraint": "x" * 4 + "." * 12}, {"reactivities": [2.0] * 6 + [0] * 10}, {"max_span": 11}],
)
def test_a_fold_is_coloured_under_its_own_evidence(options):
    model, rna = pm.load("rna"), "GGGGGCAAAAGCCCCC"
    folded = model.fold(rna, **options)
    table = model.posterior(rna, **options) @ np.eye(16)
    expected = 1 - table.sum(axis=1)
    for i, j in folded.pairs:
        expected[[i, j]] = table[i, j]
    colours = pm.plot.structure(folded, model).axes[0].collections[-1].get_array()
    np.testing.assert_allclose(colours, expected, atol=1e-6)
    assert np.abs(table - model.posterior(rna)).max() > 0.01
    for figure in (pm.plot.dotplot(model, folded), pm.plot.dotplot(model, rna, **options)):
        np.testing.assert_allclose(np.triu(figure.axes[0].images[0].get_array()), np.triu(table))


def test_the_dot_plot_has_probabilities_above_and_pairs_below():
    model, sequence = pm.load("rna"), "GGGGCGAAAGCCCC"
    table = pm.plot.dotplot(model, sequence).axes[0].images[0].get_array()
    assert np.array_equal(np.triu(table), np.triu(model.posterior(sequence)))
    assert np.argwhere(np.tril(table).T).tolist() == list(map(list, model.fold(sequence).pairs))


def test_tracks_hold_each_labels_probability(labeler):
    figure = pm.plot.tracks(labeler, "MKVLLLLAKR", "ii$$?$$<oo")
    curves = np.array([line.get_ydata()[:-1] for line in figure.axes[1].lines])
    assert np.array_equal(curves.T, labeler.posterior("MKVLLLLAKR"))
    figure.savefig(io.BytesIO())


def test_the_marked_z_score_is_that_of_the_exact_moments():
    model = pm.load("BLOSUM62")
    theta, moments = np.array(list(model.weights.values())), model.moments(A, B)
    mean, deviation = moments.mean @ theta, (theta @ moments.covariance @ theta) ** 0.5
    axes = pm.plot.scores(model, A, B, samples=500).axes[0]
    z = float(re.search(r"Z = (\S+)", axes.lines[-1].get_label())[1])
    assert z == pytest.approx((model.align(A, B).score - mean) / deviation, abs=0.06)
    bars = axes.containers[0]
    sampled = np.average([bar.get_center()[0] for bar in bars], weights=bars.datavalues)
    assert sampled == pytest.approx(mean, abs=0.2 * deviation)


def test_too_many_draws_are_refused_before_any_is_made(monkeypatch):
    monkeypatch.setattr(
        "pymagic.align.temperature.score_distribution", lambda *_: pytest.fail("it drew")
    )
    with pytest.raises(pm.InputError, match="100,000 alignments of this length are too many"):
        pm.plot.scores(pm.load("protein"), "MKV" * 10, "MKL" * 10_000, samples=100_000)


def test_the_marked_z_score_is_that_of_significance_or_is_refused_with_it():
    folder, rna = pm.load("rna"), "GGGGCGAAAGCCCCAUAGC"
    label = pm.plot.scores(folder, rna, samples=50, decoder="best").axes[0].lines[-1].get_label()
    assert label.endswith(f"Z = {folder.significance(rna).z:.1f}")
    stepwise = pm.Labeler("hmm").fit([("MKKLLL", "iiiMMM")], "memm")
    with pytest.raises(pm.InputError, match="step by step"):
        pm.plot.scores(stepwise, "MKL")


@pytest.mark.parametrize(
    "arguments",
    [
        ["matrix", "NUC.4.4"],
        ["posterior", EXAMPLES / "globins.fa", "--record", "HBB_HUMAN", "--record", 4],
        ["structure", EXAMPLES / "trna.dbn"],
        ["dotplot", EXAMPLES / "trna.dbn", "--record", 2],
        ["tracks", EXAMPLES / "globins.fa", "--model", "labeler"],
        ["scores", EXAMPLES / "globins.fa", "--model", "labeler", "--samples", 20],
        ["scores", EXAMPLES / "globins.fa", "--model", "protein", "--samples", 20],
        ["scores", EXAMPLES / "trna.dbn", "--model", "rna", "--samples", 20],
    ],
    ids=lambda arguments: arguments[0],
)
def test_each_command_writes_a_picture(run, tmp_path, monkeypatch, labeler, arguments):
    monkeypatch.chdir(tmp_path)
    labeler.save("labeler")
    assert run("plot", *arguments, "-o", "out.svg").returncode == 0
    assert ElementTree.parse("out.svg").getroot().tag.endswith("svg")


@pytest.mark.parametrize(("text", "rows"), [("in O\nRome B-LOC\n", 2), ("in\nRome\n", 1)])
def test_tracks_of_a_file_of_columns(run, tmp_path, monkeypatch, text, rows):
    monkeypatch.chdir(tmp_path)
    pm.Labeler("text").fit([(["in", "Rome"], ["O", "B-LOC"])] * 3).save("model")
    figures, tracks = [], pm.plot.tracks
    monkeypatch.setattr(
        pm.plot, "tracks", lambda *x, **y: figures.append(tracks(*x, **y)) or figures[0]
    )
    arguments = "plot", "tracks", "--model", "model", "-o", "out.png"
    assert run(*arguments, written(tmp_path, text)).returncode == 0
    names = [x.get_text() for x in figures[0].axes[0].get_yticklabels()]
    assert names == ["predicted", "reference"][:rows]
    assert "columns of tokens, not FASTA" in run(*arguments, EXAMPLES / "globins.fa").stderr


def test_a_pair_may_come_from_two_files(run, tmp_path):
    first, second = written(tmp_path, f">one\n{A}\n", "a"), written(tmp_path, f">two\n{B}\n", "b")
    picture = run("plot", "posterior", first, second, "--format", "svg", "-o", "-").stdout
    assert "<!-- one -->" in picture and "<!-- two -->" in picture


@pytest.mark.parametrize("picture", ["structure", "dotplot"])
def test_a_long_rna_gets_the_pictures_own_limit(run, tmp_path, picture):
    result = run("plot", picture, written(tmp_path, "GA" * 5001), "-o", tmp_path / "x.png")
    assert "a picture is limited to 10,000 bases" in result.stderr


@pytest.mark.parametrize("command", ["info", "plot matrix", "export --to emboss"])
def test_two_models_are_refused(run, command):
    result = run(*command.split(), "PAM250", "--model", "BLOSUM62", "-o", "-")
    assert "name the model once" in result.stderr


def test_the_command_says_what_is_missing(run, tmp_path):
    arguments = "plot", "structure", EXAMPLES / "trna.dbn", "-o", tmp_path / "x.png"
    assert "no record 'nobody'" in run(*arguments, "--record", "nobody").stderr
    without = "import sys; sys.modules['matplotlib'] = None; import pymagic.__main__"
    result = subprocess.run([sys.executable, "-c", without, *arguments], capture_output=True)
    assert b"pip install matplotlib" in result.stderr
    assert not list(tmp_path.iterdir())


def test_results_show_as_html_in_a_notebook(labeler):
    class Shell:
        display_formatter = DisplayFormatter()

    display.register(Shell)

    def shown(result):
        html = Shell.display_formatter.format(result)[0]["text/html"]
        return "".join(ElementTree.fromstring(f"<p>{html}</p>").itertext())

    alignment, folded = pm.load("protein").align(A, B), pm.load("rna").fold("GGGGCGAAAGCCCC")
    assert "\n".join(alignment) in shown(alignment)
    assert folded.dot_bracket in shown(folded)
    assert "ii$$$$$<oo" in shown(labeler.label("MKVLLLLAKR"))

import numpy as np
import pytest

import pymagic as pm

from . import brute


def test_the_papers_grammars_have_their_weights():
    assert len(pm.Folder("g6").moments("GGGAAACCC").names) == 19
    assert len(pm.Folder("g6-stacked").moments("GGGAAACCC").names) == 49


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the grammar is empty"),
        ("# nothing\n\n", "line 1: the grammar is empty"),
        ("S -> a S a' | a\nS a", "line 2: expected a rule"),
        ("S -> aSa' | a", "line 1: .* put spaces"),
        ("S -> a S a' | | a", "line 1: an alternative is blank"),
        ("S -> a S a' | a\n | T", "line 2: T has no rule"),
        ("S -> a S a' | a\nT -> a", "line 2: S, the start, never leads to T"),
        ("S -> a T a' | a\nT -> a T", "line 2: T never ends"),
        ("S -> a S a' | a\nS -> T\nT -> S", "line 2: the grammar is cyclic"),
        ("S -> a S a' | a | empty\nS -> S S", "line 2: the grammar is cyclic"),
        ("S -> a S a' | T | a\nT -> E E T | a\nE -> empty", "line 2: the grammar is cyclic"),
        ("S -> a b S a' b' | a", "line 1: .* cannot cross"),
        ("S -> S a' | a", "line 1: a' must close"),
        ("S -> a a S | a S a'", "line 1: a stands twice"),
        ("S -> a S | a", "line 1: no rule makes a pair"),
        ("S -> a S a' : p[b] | a", "line 1: p names b"),
        ("S -> a S a' : | a", "line 1: expected a weight"),
        ("S -> a S b S b' S : far[a b] | empty", "line 1: .* too far apart"),
        ("S -> a b S b' a' : w[^ a b a'] | a", "line 1: w may name 4 bases"),
        ("S -> a S a'" + "\n| a" * 200, "line 201: a grammar may have 200"),
    ],
)
def test_a_bad_grammar_is_refused_with_its_line(text, message):
    with pytest.raises(pm.InputError, match=message):
        pm.Folder(text)


def test_a_grammar_file_as_people_save_it(tmp_path):
    path = tmp_path / "mine.txt"
    path.write_bytes("\ufeff# mine\r\nS → a S\r\n\t| a S a′ S  # a pair\r\n\r\n | ε\r\n".encode())
    mine, g5 = pm.Folder(path).moments("GGGAAAUCC"), pm.Folder("g5").moments("GGGAAAUCC")
    assert mine.names == g5.names
    np.testing.assert_array_equal(mine.covariance, g5.covariance)
    path.write_text("S -> a S a' | T")
    with pytest.raises(pm.InputError, match=r"mine\.txt: line 1: T has no rule"):
        pm.Folder(str(path))
    with pytest.raises(pm.InputError, match="unknown kind 'g7'"):
        pm.Folder("g7")


def test_tied_weights_add_their_counts():
    tied = pm.Folder("S -> a S : free | a S a' S : paired + paired | empty : 0").moments(
        "GGGAAAUCC"
    )
    sizes = np.array([len(pairs) for pairs in brute.structures("GGGAAAUCC")])
    assert tied.names == ["free", "paired"]
    assert tied.mean == pytest.approx([9 - 2 * sizes.mean(), 2 * sizes.mean()])
    assert tied.covariance == pytest.approx(4 * sizes.var() * np.array([[1, -1], [-1, 1]]))


def test_training_reports_what_a_grammar_cannot_parse():
    stems = pm.Folder("S -> a b L b' a'\nL -> a L | a")
    examples = [("GGGAAACCC", "(((...)))"), ("GGAAACC", "((...))"), ("AAAAAAA", ".......")]
    with pytest.warns(pm.InputWarning, match=r"1 of 5 base pairs.*1 of 3 structures.*sequence 3"):
        stems.fit(examples)
    assert stems.training["examples"] == 2
    assert stems.fold("GCAAAAGC").dot_bracket == "((....))"
    with pytest.raises(pm.InputError, match="no structure has a parse in the grammar"):
        stems.fold("AAAAAAAA")

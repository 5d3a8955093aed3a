"""The manual's examples, run as they are written but for shorter training."""

import re
import shlex

import pytest

from .conftest import ROOT


@pytest.fixture
def blocks(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)

    def blocks(page, language, section=""):
        text = (ROOT / "docs" / f"{page}.md").read_text()
        found = re.findall(f"```{language}\n(.*?)```", text[text.index(section) :], re.DOTALL)
        assert found
        return found

    return blocks


@pytest.mark.parametrize("page", ["files", "export", "splits", "plots"])
def test_python_examples_run(blocks, page):
    exec("\n".join(blocks(page, "python")), {})


@pytest.mark.parametrize(
    ("page", "section", "product"),
    [
        ("export", "## From a Pfam seed", "family.mat"),
        ("plots", "## From an Rfam seed", "trna.png"),
        ("splits", "## From a labelled FASTA", "topology.model"),
    ],
)
def test_a_journey_ends_with_its_file(blocks, run, tmp_path, page, section, product):
    for line in blocks(page, "sh", section)[0].replace("$k", "1").splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "pymagic":
            brief = ["--epochs", 1] if arguments[0] == "train" else []
            if page != "export" and brief:  # which trains by risk, in epochs alone
                brief += ["--iterations", 2]
            result = run(*arguments, *brief)
            assert result.returncode == 0, result.stderr
    assert (tmp_path / product).stat().st_size > 500

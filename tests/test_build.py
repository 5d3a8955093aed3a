"""Which variants of the kernels setup.py builds for each target."""

import shutil

import pytest

pytest.importorskip("Cython")
pytest.importorskip("setuptools")

import setup

EVERY = ["baseline", "avx2", "avx512"]
UNIVERSAL = ["clang", "-arch", "arm64", "-arch", "x86_64"]


@pytest.fixture(autouse=True)
def usual_build(monkeypatch):
    monkeypatch.delenv("ARCHFLAGS", raising=False)
    monkeypatch.setattr(setup, "WIDEST", 2)


@pytest.mark.skipif(not shutil.which("clang"), reason="needs a compiler with many targets")
@pytest.mark.parametrize(("target", "expected"), [("x86_64", EVERY), ("aarch64", ["baseline"])])
def test_the_compilers_target_decides(target, expected):
    assert list(setup.variants_for(["clang", f"--target={target}-linux-gnu"])) == expected


def test_a_universal_build_has_wide_kernels_in_its_x86_half():
    variants = setup.variants_for(UNIVERSAL)
    assert list(variants) == EVERY
    assert "-arch" not in variants["baseline"]
    assert variants["avx2"][-2:] == variants["avx512"][-2:] == ["-arch", "x86_64"]


@pytest.mark.parametrize(("arch", "expected"), [("x86_64", EVERY), ("arm64", ["baseline"])])
def test_archflags_override_pythons_own(monkeypatch, arch, expected):
    monkeypatch.setenv("ARCHFLAGS", f"-arch {arch}")
    assert list(setup.variants_for(UNIVERSAL)) == expected

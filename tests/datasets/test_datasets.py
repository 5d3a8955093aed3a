import gzip
import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

import pymagic as pm
from pymagic.datasets import downloads

from ..samples import ALIGNMENTS, written

FASTA = ALIGNMENTS["fasta"]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Stand in for the hosts with a folder on loopback. It returns the list of requests."""
    requests, servers = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    def serve(folder):
        servers.append(HTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setenv("PYMAGIC_MIRROR", f"http://127.0.0.1:{servers[-1].server_port}")
        return requests

    monkeypatch.setenv("PYMAGIC_DATA", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield serve
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def hosted(tmp_path, monkeypatch):
    """A set of one file, with its checksum."""
    row = f"balifam\thttp://127.0.0.1/PF00001.100\t{hashlib.sha256(FASTA.encode()).hexdigest()}"
    monkeypatch.setattr(downloads, "TABLE", written(tmp_path, f"set\turl\tsha256\n{row}\n"))
    return written(tmp_path, FASTA, "host/balifam/PF00001.100")


def test_a_set_is_downloaded_once_and_again_if_the_copy_is_damaged(serve, hosted, tmp_path):
    requests = serve(tmp_path / "host")
    first, again = pm.datasets.load("balifam"), pm.datasets.load("balifam")
    assert (len(first), first, len(requests)) == (1, again, 1)
    assert "Edgar" in first.credit
    (tmp_path / "cache" / "balifam" / hosted.name).write_text("damaged")
    assert (pm.datasets.load("balifam"), len(requests)) == (first, 2)


def test_a_failed_download_is_tried_again(serve, hosted, tmp_path, monkeypatch):
    requests = serve(tmp_path / "host")
    hosted.write_text(FASTA[:-3])
    monkeypatch.setattr("pooch.core.time.sleep", lambda _: hosted.write_text(FASTA))
    assert (len(pm.datasets.load("balifam")), len(requests)) == (1, 2)


@pytest.mark.parametrize(("fault", "message"), [("gone", "404"), ("corrupt", "discarded: SHA256")])
def test_a_bad_download_leaves_nothing(serve, hosted, tmp_path, run, monkeypatch, fault, message):
    monkeypatch.setattr(downloads, "RETRIES", 0)
    serve(tmp_path / "host")
    hosted.unlink() if fault == "gone" else hosted.write_text(FASTA[:-3])
    result = run("datasets", "balifam")
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr.splitlines()[-1]
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_the_pinned_checksums_are_those_of_the_real_files(serve, data):
    serve(data / "downloads")
    assert len(pm.datasets.load("balifam")) == 59
    assert [x.name for x in pm.datasets.files("tornado")] == ["TORNADO_TrA.sto", "TORNADO_TrB.sto"]


def found(*arguments, **options):
    return [path.name for path in pm.datasets.files(*arguments, **options)]


def test_balibase_is_read_once_with_its_core_blocks(tmp_path):
    for name in ("BB11001.xml", "BB11001.msf", "BBS11001.msf", "BB20001.msf"):
        written(tmp_path, ALIGNMENTS[name[-3:]], f"a/bb3_release/RV{name[-9:-7]}/{name}")
    for other in ("a/README", "a/BB11001.tfa", "__MACOSX/BB30001.xml", "a/._BB11002.xml"):
        written(tmp_path, "no alignment", other)
    assert found("BAliBASE", tmp_path) == ["BB11001.xml", "BB20001.msf"]
    assert found("balibase", tmp_path, part="RV11S") == ["BBS11001.msf"]
    assert len(pm.datasets.load("balibase", tmp_path)) == 2
    with pytest.raises(pm.InputError, match="choose from RV11, RV11S, RV20"):
        pm.datasets.load("balibase", tmp_path, part="RV9")


def test_bench_gives_references_and_not_inputs(tmp_path):
    for benchmark in ("prefab4", "sabre", "sabrem", "ox", "bali2dna"):
        written(tmp_path, FASTA, f"bench1.0/{benchmark}/ref/{benchmark}_1")
        written(tmp_path, ">a\nMKV\n", f"bench1.0/{benchmark}/in/{benchmark}_1")
    assert found("bench", tmp_path) == ["ox_1", "prefab4_1", "sabre_1"]
    assert found("sabre", tmp_path) == ["sabre_1"]
    assert found("prefab", tmp_path / "bench1.0" / "prefab4" / "ref") == ["prefab4_1"]
    assert len(pm.datasets.load("oxbench", tmp_path)) == 1


def test_homstrad_prefers_the_structures_alone(tmp_path):
    written(tmp_path, gzip.compress(ALIGNMENTS["pir"].encode()), "db/rub/rub.ali.gz")
    written(tmp_path, ALIGNMENTS["pir"], "db/rub/rub.map")
    assert found("homstrad", tmp_path) == ["rub.ali.gz"]
    assert pm.datasets.load("homstrad", tmp_path)[0].names == ("one", "two")


def test_a_wrong_folder_says_what_was_sought(tmp_path):
    with pytest.raises(pm.InputError, match=r"found no files of balibase.*BB11001\.xml"):
        pm.datasets.load("balibase", tmp_path)
    with pytest.raises(pm.InputError, match="get homstrad from its authors"):
        pm.datasets.load("homstrad")


def test_rna_and_text_sets(tmp_path):
    seed = "# STOCKHOLM 1.0\na GGAAACC\nb GCAAAGC\n#=GC SS_cons <<...>>\n//\n"
    written(tmp_path, gzip.compress(2 * seed.encode()), "rfam/14.9/Rfam.seed.gz")
    assert len(pm.datasets.load("rfam", tmp_path / "rfam")) == 4
    for name in ("5s_one", "tRNA_two"):
        written(tmp_path, "2 x\n1 G 0 2 0 1\n2 C 1 0 0 2\n", f"a/archiveII/{name}.ct")
        written(tmp_path, ";\nx\nGC1\n", f"a/archiveII/{name}.seq")
    assert len(pm.datasets.load("ArchiveII", tmp_path / "a")) == 2
    assert found("archiveii", tmp_path / "a", part="tRNA") == ["tRNA_two.ct"]
    for name in ("esp.train", "esp.testb", "ned.train"):
        written(tmp_path, f"{name} B-LOC\n".encode() + b"a\xf1o O\n", f"ner/data/{name}")
    (sentence,) = pm.datasets.load("conll", tmp_path / "ner", encoding="latin-1")
    assert sentence.sequence == ["esp.train", "año"]


def test_the_sample_files_of_each_set(data):
    for name, folder, count in [
        ("balibase", "protein", 2),
        ("homstrad", "protein/native", 2),
        ("bench", "protein/native", 3),
        ("sabre", "protein/train", 161),
        ("conll", "labeling/conll2000", 8936),
    ]:
        assert len(pm.datasets.load(name, data / folder)) == count
    assert len(pm.datasets.load("tornado", data, part="TestB")) == 430
    assert found("archiveii", data / "rna" / "archiveII.dbn") == ["archiveII.dbn"]


def test_two_corpora_under_one_folder_are_not_mixed_or_dropped_silently(tmp_path):
    for name, word in {"2000/train.txt": "a", "2003/train.txt": "b"}.items():
        written(tmp_path, f"{word} O\n", name)
    with pytest.warns(pm.InputWarning, match="left out .*2003/train.txt, which differs"):
        assert pm.datasets.load("conll", tmp_path)[0].sequence == ["a"]
    written(tmp_path, "c O\n", "2003/esp.train")
    with pytest.raises(pm.InputError, match=r"name a part of conll: esp\.train, train"):
        pm.datasets.load("conll", tmp_path / "2003")
    assert pm.datasets.load("conll", tmp_path / "2003", part="ESP.train")[0].sequence == ["c"]

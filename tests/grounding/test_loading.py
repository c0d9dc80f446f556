import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from groundlens_otel.grounding import UnscorableError, evaluate, hub, loading, make_scorer

CASE = "Where is it?", "It is in Leeds.", "The shop is in Leeds."
SCORE = f"from groundlens_otel import evaluate; print(evaluate(*{CASE!r}).triage)"


@pytest.fixture
def local_hub(model_folder):
    """A stand-in for the hub, on loopback. Gives its address and the requests that it has had."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            file = next((model_folder / name for name in hub.ONNX_FILES if self.path.endswith(name)), None)
            self.send_response(200 if file else 404)
            self.send_header("X-Repo-Commit", hub.ONNX_REVISION)
            self.send_header("ETag", f'"{file and file.stem}"')
            self.send_header("Content-Length", str(file.stat().st_size if file else 0))
            self.end_headers()
            return file

        def do_GET(self):
            if file := self.do_HEAD():
                self.wfile.write(file.read_bytes())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


def test_the_model_downloads_once(python, local_hub, tmp_path):
    address, requests = local_hub
    environment = {"HF_ENDPOINT": address, "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0", "NO_PROXY": "*"}
    first = python(SCORE, **environment)
    assert first.stderr.count("Downloading the model") == 1
    assert {path.split("/")[4] for path in requests if "/resolve/" in path} == {hub.ONNX_REVISION}
    requests.clear()
    second = python(SCORE, **environment)
    assert (first.stdout, second.stdout, second.stderr, requests) == ("trusted\n", "trusted\n", "", [])


def test_making_a_scorer_imports_nothing_heavy(python):
    result = python("""
        import sys
        from groundlens_otel.grounding import make_scorer
        make_scorer("claims"), make_scorer("geometric")
        print({"numpy", "onnxruntime", "tokenizers", "huggingface_hub", "torch"} & set(sys.modules))
    """)
    assert result.stdout == "set()\n"


@pytest.mark.parametrize("scorer", ["sgi", "", None, 3, object()])
def test_a_wrong_scorer_names_the_valid_ones(scorer):
    with pytest.raises(ValueError, match="scorer must be claims, nli, geometric"):
        make_scorer(scorer)


def test_a_missing_folder_is_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match=r"groundlens_model .* no folder"):
        make_scorer("claims", model=str(tmp_path / "missing"))


@pytest.mark.parametrize(("scorer", "model"), [("nli", hub.DEFAULT_MODEL), ("geometric", "all-mpnet-base-v2")])
def test_the_missing_extra_is_named(monkeypatch, scorer, model):
    monkeypatch.setattr(hub, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r"\.\[sentence-transformers\]"):
        make_scorer(scorer, model=model)


@pytest.mark.parametrize("arguments", [(None, "a"), ("a", 3), ("a", "b", {"c": 1}), ("a", "b", [1])])
def test_evaluate_takes_only_text(arguments):
    with pytest.raises(TypeError, match="must be strings"):
        evaluate(*arguments)


@pytest.mark.parametrize("scorer", ["claims", "geometric"])
def test_a_downloaded_folder_serves_as_the_model(cli, tmp_path, scorer):
    status, output, _ = cli("download", "--to", tmp_path)
    assert status == 0
    assert f"GROUNDLENS_MODEL={tmp_path}" in output
    assert evaluate(*CASE, scorer, groundlens_model=str(tmp_path)) == evaluate(*CASE, scorer)


@pytest.mark.slow
def test_a_sentence_transformers_folder_serves_as_the_model(tmp_path):
    pytest.importorskip("sentence_transformers")
    hub.open_sentence_transformers("SentenceTransformer", hub.DEFAULT_MODEL).save(str(tmp_path))
    assert evaluate(*CASE, groundlens_model=str(tmp_path)) == evaluate(*CASE)


@pytest.mark.parametrize("scorer", ["claims", "geometric"])
@pytest.mark.parametrize("damaged", hub.ONNX_FILES)
def test_a_damaged_model_says_what_to_do_and_is_tried_again_later(model_folder, tmp_path, monkeypatch, scorer, damaged):
    def attempt():
        return evaluate(*CASE, scorer, groundlens_model=str(tmp_path))

    shutil.copytree(model_folder, tmp_path, dirs_exist_ok=True)
    with (tmp_path / damaged).open("r+b") as file:
        file.truncate(500_000)
    with pytest.raises(UnscorableError, match="groundlens-otel download") as raised:
        attempt()
    assert raised.value.reason == "model_unavailable"
    shutil.copyfile(model_folder / damaged, tmp_path / damaged)
    with pytest.raises(UnscorableError):
        attempt()
    monkeypatch.setattr(loading, "RETRY_SECONDS", 0)
    assert attempt() == evaluate(*CASE, scorer)


def test_threads_share_one_load():
    made, gate = [], threading.Barrier(4)
    lazy = loading.Lazy(lambda: made.append(threading.Event().wait(0.05)) or made)
    threads = [threading.Thread(target=lambda: (gate.wait(), lazy.get())) for _ in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(made) == 1

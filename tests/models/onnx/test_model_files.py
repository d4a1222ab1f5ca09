"""Loading, each time in a fresh process, since the hub's client reads its settings as it is imported."""

import os
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.disks import small_disk
from vysol_assets.models.onnx import embedder, reranker
from vysol_assets.models.onnx.converted import cache_path
from vysol_assets.models.onnx.hub import REVISIONS, model_file

SCRIPT = """
from vysol_assets.errors import VysolError
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.extractors.prose.recognizer import load_recognizer
from vysol_assets.models.onnx.hub import model_file
from vysol_assets.models.onnx.reranker import load_reranker
try:
    print({})
except VysolError as error:
    print(error.problem.kind, error)
"""
FETCH = "model_file('some/model', 'weights').stat().st_size"
RERANK = "load_reranker().score('capital of France', ['Paris is the capital of France.'])[0] > 0"


@pytest.fixture
def start(tmp_path):
    """Starts an expression on what looks like a new machine with no network."""

    def start(expression, **changes):
        empty = {
            "HF_HUB_OFFLINE": "1",
            "HF_HUB_CACHE": str(tmp_path / "hub"),
            "VYSOL_MODEL_CACHE": str(tmp_path / "converted"),
            "VYSOL_MODEL_DIR": str(tmp_path / "models"),
        }
        command = [sys.executable, "-c", SCRIPT.format(expression)]
        environment = os.environ | empty | changes
        return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)

    return start


def output(process):
    return process.communicate(timeout=120)[0].strip()


def provide(tmp_path, repository, *files):
    folder = tmp_path / "models" / repository
    for file in files:
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        (folder / file).symlink_to(model_file(repository, file))
    return folder


@pytest.mark.parametrize("loader", ["load_embedder()", "load_recognizer()", "load_reranker()"])
def test_with_no_model_to_be_had_the_error_names_the_options_and_no_path(start, tmp_path, loader):
    said = output(start(loader))
    assert said.startswith("transient [model_unavailable]")
    assert all(option in said for option in ("huggingface.co", "VYSOL_MODEL_DIR", "--extractor none"))
    assert str(tmp_path) not in said


def test_an_unreachable_hub_fails_quietly(start):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        endpoint = f"http://127.0.0.1:{refusing.getsockname()[1]}"
        said = output(start("load_embedder()", HF_HUB_OFFLINE="0", HF_ENDPOINT=endpoint, no_proxy="127.0.0.1"))
    assert said.startswith("transient [model_unavailable]")
    assert "\n" not in said


def test_a_cached_model_loads_with_no_request(start):
    from huggingface_hub.constants import HF_HUB_CACHE

    name = embedder.load_embedder().name
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.setblocking(False)
        online = {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": f"http://127.0.0.1:{hub.getsockname()[1]}"}
        folder = os.environ.get("VYSOL_MODEL_DIR", "")
        assert (
            output(start("load_embedder().name", HF_HUB_CACHE=HF_HUB_CACHE, VYSOL_MODEL_DIR=folder, **online)) == name
        )
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_a_folder_of_models_serves_offline_under_the_same_name(start, tmp_path):
    provide(tmp_path, embedder.REPOSITORY, "onnx/model_quantized.onnx", "vocab.txt")
    assert output(start("load_embedder().name")) == embedder.load_embedder().name


def test_processes_mend_a_damaged_conversion_together_and_then_need_no_weights(start, tmp_path):
    provide(tmp_path, reranker.REPOSITORY, "config.json", "model.safetensors", "vocab.txt")
    converted = tmp_path / "converted" / cache_path(reranker.REPOSITORY).name
    converted.parent.mkdir()
    converted.write_bytes(b"cut short")
    converted.with_suffix(".1.partial").touch()
    assert [output(process) for process in [start(RERANK), start(RERANK)]] == ["True", "True"]
    assert [path for path in converted.parent.iterdir() if path.suffix != ".lock"] == [converted]
    assert output(start(RERANK, VYSOL_MODEL_DIR="")) == "True"


def test_damaged_weights_are_reported(start, tmp_path):
    folder = provide(tmp_path, reranker.REPOSITORY, "config.json", "vocab.txt")
    (folder / "model.safetensors").write_bytes(b"version https://git-lfs")
    assert output(start(RERANK)).startswith("terminal [model_damaged]")


def test_a_cache_that_cannot_be_written_is_reported(start, tmp_path):
    provide(tmp_path, reranker.REPOSITORY, "config.json", "model.safetensors", "vocab.txt")
    (tmp_path / "converted").touch()
    assert output(start(RERANK)).startswith("transient [model_not_saved]")


@contextmanager
def hub_server(refusals, size=10, commits=()):
    """A hub that answers 429 so many times, and then serves any file of main or these. Gives the variables for it."""
    left = iter(range(refusals))

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            busy = "/resolve/" in self.path and next(left, None) is not None
            asked = self.path.partition("/resolve/")[2].partition("/")[0]
            commit = asked if asked in commits else "c" * 40
            self.send_response(429 if busy else 200 if asked in ("", "main", commit) else 404)
            for name, value in {"Retry-After": 1, "ETag": "e", "X-Repo-Commit": commit}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", size)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            with suppress(OSError):
                self.wfile.write(b"x" * size)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield {"HF_HUB_OFFLINE": "0", "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "no_proxy": "*"}
        finally:
            server.shutdown()


@pytest.mark.parametrize(("refusals", "said"), [(1, "10"), (1000, "transient [model_hub_busy]")])
def test_a_busy_hub_is_asked_again_and_named_if_it_stays_busy(start, refusals, said):
    with hub_server(refusals) as online:
        assert output(start(FETCH, **online)).startswith(said)


@pytest.mark.parametrize("commit", [REVISIONS[embedder.REPOSITORY], "c" * 40])
def test_a_default_model_comes_at_its_own_commit_if_the_hub_has_that(start, commit):
    with hub_server(0, commits=[commit]) as online:
        assert output(start(f"model_file('{embedder.REPOSITORY}', 'vocab.txt').parent.name", **online)) == commit


def test_a_download_that_fills_the_cache_blames_the_cache(start, tmp_path):
    with small_disk(tmp_path / "hub"), hub_server(0, size=8 << 20) as online:
        assert output(start(FETCH, **online)).startswith("transient [model_cache_full]")


def test_a_conversion_that_fills_the_cache_blames_the_cache(start, tmp_path):
    provide(tmp_path, reranker.REPOSITORY, "config.json", "model.safetensors", "vocab.txt")
    with small_disk(tmp_path / "converted"):
        assert output(start(RERANK)).startswith("transient [model_cache_full]")

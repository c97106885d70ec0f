import json
import os
import shutil
import subprocess
import sys
import threading
from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import try_to_load_from_cache

from reach_router.core.errors import ModelError
from reach_router.core.settings import DEFAULT_MODEL, EncoderSettings
from reach_router.matching.retrieval import encoders
from reach_router.matching.retrieval.encoders import load_encoder

MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LOAD_IN_A_PROCESS = """
import sys
from reach_router.core.errors import ModelError
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.core.settings import EncoderSettings

try:
    print(load_encoder(EncoderSettings()).encode("hello").vector.shape)
except ModelError as error:
    sys.exit(str(error))
"""

needs_extra = pytest.mark.skipif(not find_spec("sentence_transformers"), reason="needs the models extra")


@pytest.fixture
def model_folder(encoder, tmp_path):
    snapshot = Path(
        try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json", revision=encoders.DEFAULT_REVISION)
    ).parent
    return shutil.copytree(snapshot, tmp_path / "my model")


@pytest.fixture
def hub(model_folder, tmp_path):
    """A local stand-in for the hub, and a way to load the default model from it with an empty cache."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            requests.append(self.path)
            path = model_folder / self.path.partition("/resolve/")[2].partition("/")[2]
            body = path.read_bytes() if path.is_file() else b""
            self.send_response(200 if body else 403)
            self.send_header("X-Repo-Commit", encoders.DEFAULT_REVISION)
            self.send_header("ETag", sha256(body).hexdigest())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_GET = do_HEAD

        def log_message(self, *_):
            pass

    def load():
        requests.clear()
        settings = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_HUB_OFFLINE": "0"}
        settings |= {
            "HF_HOME": str(tmp_path / "hf"),
            "HF_HUB_CACHE": str(tmp_path / "hf"),
            "NO_PROXY": "127.0.0.1",
        }
        command = [sys.executable, "-c", LOAD_IN_A_PROCESS]
        return subprocess.run(command, env=os.environ | settings, capture_output=True, text=True), requests

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield load
        server.shutdown()


def failure(model, folder=None):
    with pytest.raises(ModelError) as caught:
        load_encoder(EncoderSettings(model=str(model)), folder)
    message = str(caught.value)
    assert "\n" not in message
    assert "REACH_ENCODER__MODEL" in message
    return message


def test_the_model_is_downloaded_once_and_then_needs_no_network(hub):
    first, requests = hub()
    assert (first.stdout, "Downloading" in first.stderr, bool(requests)) == ("(384,)\n", True, True)
    assert all(f"/resolve/{encoders.DEFAULT_REVISION}/" in path for path in requests if "/resolve/" in path)
    second, requests = hub()
    assert (second.stdout, second.stderr, requests) == ("(384,)\n", "", [])


def test_a_refused_download_says_how_to_use_a_folder(hub, model_folder):
    shutil.rmtree(model_folder)
    process, _ = hub()
    assert "download failed" in process.stderr.splitlines()[-1]
    assert "REACH_ENCODER__MODEL" in process.stderr.splitlines()[-1]
    assert "Traceback" not in process.stderr


def test_a_model_is_loaded_once_a_process(encoder, tmp_path):
    assert load_encoder(EncoderSettings(), tmp_path) is encoder


def test_a_folder_resolves_from_the_project(encoder, model_folder):
    local = load_encoder(EncoderSettings(model="my model"), model_folder.parent)
    assert np.array_equal(local.encode("hello").vector, encoder.encode("hello").vector)


def test_settings_override_the_model_s_own_prompts(encoder, model_folder):
    prompts = {"prompts": {"query": "question: ", "document": "answer: "}}
    (model_folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    own = load_encoder(EncoderSettings(model=str(model_folder)))
    overridden = load_encoder(EncoderSettings(model=str(model_folder), query_prompt=""))
    assert np.array_equal(own.encode("red fox").vector, encoder.encode("question: red fox").vector)
    assert np.array_equal(own.encode("red fox", "passage").vector, encoder.encode("answer: red fox").vector)
    assert np.array_equal(overridden.encode("red fox").vector, encoder.encode("red fox").vector)
    assert own.encode("red fox").offsets == [(0, 3), (4, 7)]
    assert own.fingerprint != overridden.fingerprint


def test_what_cannot_be_loaded_is_named(model_folder, tmp_path):
    assert "no folder" in failure("./missing", tmp_path)
    assert "not a folder" in failure(model_folder / "tokenizer.json")
    (model_folder / "onnx/model_quantized.onnx").write_bytes(b"half a download")
    assert "model_quantized.onnx" in failure(model_folder)
    (model_folder / "tokenizer.json").unlink()
    assert "tokenizer.json" in failure(model_folder)


def test_a_missing_extra_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setattr(encoders, "find_spec", lambda name: None)
    (tmp_path / "model.safetensors").touch()
    assert ".[models]" in failure("intfloat/e5-small-v2")
    assert ".[models]" in failure(tmp_path)


@pytest.mark.parametrize("text", ["  unbelievable giraffes eat leaves" * 120, "查询订单，" * 300, "", " \n"])
def test_every_piece_of_any_passage_has_a_vector(encoder, text):
    encoding = encoder.encode(text, "passage")
    assert "".join(text[start:end] for start, end in encoding.offsets) == "".join(text.split())
    assert encoding.token_vectors.shape == (len(encoding.offsets), 384)
    assert np.linalg.norm(encoding.vector) == pytest.approx(1, abs=1e-4)


def test_the_end_of_a_long_text_counts(encoder):
    opening = "The committee met again. " * 80
    topic = encoder.encode("volcanoes and lava").vector
    with_end = encoder.encode(opening + "Lava pours from the volcano. " * 40).vector
    assert with_end @ topic > encoder.encode(opening).vector @ topic + 0.2


@needs_extra
def test_torch_has_one_thread_in_a_pass_and_its_own_after():
    import torch

    multilingual, during = load_encoder(EncoderSettings(model=MULTILINGUAL)), []
    before = torch.get_num_threads()
    with multilingual._model[0].register_forward_hook(lambda *_: during.append(torch.get_num_threads())):
        multilingual.encode("how many threads read this?")
    assert (during, torch.get_num_threads()) == ([1], before)


@needs_extra
def test_a_multilingual_model_routes_across_languages_beside_faiss(build, rank):
    import faiss

    multilingual = load_encoder(EncoderSettings(model=MULTILINGUAL))
    tools = [
        {"tool": "get_weather", "description": "Get the weather forecast for a city"},
        {"tool": "play_music", "description": "Play a song or an album"},
    ]
    retriever = build(tools, encoder=multilingual)
    ranking = rank(retriever, "明天北京的天气怎么样", encoder=multilingual)
    assert (ranking.verdict, ranking.candidates[0].tool) == ("match", "get_weather")
    assert rank(retriever, "长颈鹿有多高", encoder=multilingual).verdict == "no_match"

    long = multilingual.encode("查询订单 " * 100)
    assert (len(long.token_vectors), long.offsets[-1][1]) == (len(long.offsets), 499)
    index = faiss.IndexFlatIP(384)
    index.add(long.token_vectors)
    assert index.search(long.vector[None], 1)[1][0, 0] >= 0


def test_the_fused_graph_gives_the_vectors_of_the_published_one(model_folder):
    fused, published = load_encoder(EncoderSettings()), load_encoder(EncoderSettings(model=str(model_folder)))
    for text in ("hi", "refund 50 euros on order 408817", "查询用户 7 的订单", "a longer request, " * 40):
        # A last digit may tip a quantized value.
        assert fused.encode(text).vector @ published.encode(text).vector > 0.998

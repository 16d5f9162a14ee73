import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

from citewell.errors import Unavailable
from citewell.settings.inference import InferenceSettings
from index.inference import is_prepared, load_model, prepare_model

EMBEDDER = "sentence-transformers/all-MiniLM-L6-v2"
RANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"
ONNX, TORCH = InferenceSettings(runtime="onnx"), InferenceSettings(runtime="torch")
TEXTS = [
    "Refunds take five days.",
    "The lighthouse was built in 1858, and stands on a reef. " * 12,
    "税率是多少",
]


def embed(model, texts=TEXTS):
    return np.array(model.run([model.tokenizer.encode(text) for text in texts]))


@pytest.fixture(scope="module")
def small_embedder(tmp_path_factory):
    """A random network with what sentence-transformers can add: pooling, a dense layer, prompts."""
    import torch
    import transformers
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

    torch.manual_seed(0)
    base, folder = tmp_path_factory.mktemp("base"), tmp_path_factory.mktemp("embedder")
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    transformers.BertModel(transformers.BertConfig(**shape, initializer_range=0.5)).save_pretrained(base)
    weights = prepare_model(EMBEDDER, "embed", TORCH).weights
    transformers.AutoTokenizer.from_pretrained(weights.folder).save_pretrained(base)
    modules = [Transformer(str(base), max_seq_length=200), Pooling(32, "cls"), Dense(32, 8)]
    original = SentenceTransformer(modules=modules, prompts={"query": "q: ", "passage": "p: "}, device="cpu")
    original.save(str(folder), create_model_card=False)
    return folder, original


def test_int8_vectors_agree_with_pytorch():
    fast = load_model(EMBEDDER, "embed", ONNX, int8=True)
    assert (fast.runtime, fast.dimensions, fast.max_tokens) == ("onnx-int8", 384, 256)
    assert (embed(fast) * embed(load_model(EMBEDDER, "embed", TORCH))).sum(axis=1).min() > 0.995


def test_a_vector_does_not_depend_on_its_batch_or_on_other_threads():
    model = load_model(EMBEDDER, "embed", ONNX, int8=True)
    with ThreadPoolExecutor(3) as pool:
        alone = np.concatenate(list(pool.map(lambda text: embed(model, [text]), TEXTS)))
    assert np.array_equal(alone, embed(model))


def test_a_folder_is_exported_once_with_its_pooling_dense_layer_and_prompts(small_embedder, tmp_path, capfd):
    folder, original = small_embedder
    settings = InferenceSettings(runtime="onnx", cache_dir=tmp_path)
    assert not is_prepared(str(folder), "embed", settings)
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda _: prepare_model(str(folder), "embed", settings), range(2)))
    model = load_model(str(folder), "embed", settings)
    assert is_prepared(str(folder), "embed", settings)
    assert capfd.readouterr().err.count("Tuning") == 1
    assert (model.runtime, model.prompts) == ("onnx", {"query": "q: ", "document": "p: "})
    assert embed(model) == pytest.approx(original.encode(TEXTS, normalize_embeddings=True), abs=1e-4)


def test_a_model_that_will_not_export_is_left_to_pytorch_with_the_reason(
    small_embedder, tmp_path, monkeypatch
):
    from index.inference import export

    def refuse(*_, **__):
        raise RuntimeError("no such operator")

    monkeypatch.setattr(export.torch.onnx, "export", refuse)
    export.export(small_embedder[0], "embed", tmp_path, int8=True)
    report = json.loads((tmp_path / "card.json").read_text())
    assert report["runtime"] == "torch-cpu"
    assert "no such operator" in report["notice"]


def test_serving_needs_neither_pytorch_nor_the_hub():
    prepare_model(EMBEDDER, "embed", ONNX, int8=True)
    program = f"""
import sys
import index.inference.weights
from citewell.settings.inference import InferenceSettings
index.inference.weights.snapshot_download = None
index.inference.load_model({EMBEDDER!r}, "embed", InferenceSettings(runtime="onnx"), int8=True)
print(sorted({{"torch", "transformers"}} & set(sys.modules)))"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "[]\n"


def test_the_libraries_are_told_to_send_no_telemetry_before_they_load():
    program = """
import os, sys
import index.inference
from huggingface_hub.constants import HF_HUB_DISABLE_TELEMETRY
print(HF_HUB_DISABLE_TELEMETRY, os.environ["ORT_DISABLE_TELEMETRY"], "onnxruntime" in sys.modules)"""
    unset = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    done = subprocess.run([sys.executable, "-c", program], env=unset, capture_output=True, text=True)
    assert done.stdout == "True 1 False\n"


@pytest.mark.parametrize("settings", [ONNX, TORCH], ids=["onnx", "torch"])
def test_a_cross_encoder_prefers_the_passage_that_answers(settings):
    model = load_model(RANKER, "classify", settings, int8=True)
    refund, lighthouse = model.run(
        [model.tokenizer.encode("How long do refunds take?", text) for text in TEXTS[:2]]
    )
    assert refund[0] > 0 > lighthouse[0]


def test_special_tokens_in_a_document_stay_text():
    assert (
        load_model(EMBEDDER, "embed", ONNX, int8=True).tokenizer.encode("a [SEP] b").tokens.count("[SEP]")
        == 1
    )


def test_too_long_an_input_is_refused_rather_than_cut():
    with pytest.raises(ValueError, match="256"):
        embed(load_model(EMBEDDER, "embed", ONNX, int8=True), ["word " * 300])


def test_a_model_that_is_missing_or_meant_for_another_task_is_named_in_the_error(tmp_path):
    with pytest.raises(Unavailable, match="nowhere"):
        load_model(str(tmp_path / "nowhere"), "embed", InferenceSettings(cache_dir=tmp_path))
    with pytest.raises(Unavailable, match="not trained for this"):
        load_model(EMBEDDER, "extract", TORCH)


@pytest.mark.gpu
def test_half_precision_on_cuda_agrees_with_the_cpu():
    on_card = load_model(EMBEDDER, "embed", InferenceSettings())
    assert on_card.runtime == "torch-cuda"
    assert (embed(on_card) * embed(load_model(EMBEDDER, "embed", ONNX))).sum(axis=1).min() > 0.999


def test_the_embedders_attention_is_one_operator_a_layer():
    graph = onnx.load(
        prepare_model(EMBEDDER, "embed", ONNX, int8=True).export / "model.onnx", load_external_data=False
    ).graph
    operators = [node.op_type for node in graph.node]
    assert (operators.count("MultiHeadAttention"), operators.count("Softmax")) == (6, 0)

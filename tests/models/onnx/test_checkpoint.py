"""Models that the user names. All but the multilingual one are tiny, with random weights."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from vysol_assets.errors import VysolError
from vysol_assets.extractors.prose.recognizer import REPOSITORY
from vysol_assets.extractors.prose.tagger import load_tagger
from vysol_assets.models.onnx.bert_graph import build_network
from vysol_assets.models.onnx.converted import load_converted
from vysol_assets.models.onnx.embedder import load_embedder
from vysol_assets.models.onnx.runtime import Vocabulary

PIECES = ["[UNK]", "[CLS]", "[SEP]", "sea", "boat", "Анна", "Каренина", "東", "京", "1999"]
WIDTH = 16


def tiny_model(folder, family="bert", labels=None, files=None):
    """An ONNX export. With labels it has no layers, and gives each piece the label at its own place."""
    random, skipped = np.random.default_rng(0), 0 if family == "bert" else 2
    tensors = {
        "embeddings.word_embeddings.weight": np.eye(len(PIECES), WIDTH),
        "embeddings.position_embeddings.weight": np.vstack(
            [np.ones((skipped, WIDTH)), random.normal(0, 0.05, (12, WIDTH))]
        ),
        "embeddings.token_type_embeddings.weight": np.zeros((2, WIDTH)),
        "embeddings.LayerNorm.weight": np.ones(WIDTH),
        "embeddings.LayerNorm.bias": np.zeros(WIDTH),
    }
    config = {"model_type": family, "num_hidden_layers": 0, "max_position_embeddings": 12}
    if labels:
        tensors |= {"classifier.weight": np.eye(len(labels), WIDTH), "classifier.bias": np.zeros(len(labels))}
        config |= {"architectures": ["BertForTokenClassification"], "id2label": dict(enumerate(labels))}
    folder.mkdir()
    save_file({name: tensor.astype(np.float32) for name, tensor in tensors.items()}, folder / "weights")
    (folder / "model.onnx").write_bytes(build_network(folder / "weights", config).SerializeToString())
    (folder / "vocab.txt").write_text("\n".join(PIECES))
    for name, value in {
        "config.json": config,
        "tokenizer_config.json": {"do_lower_case": False},
        **(files or {}),
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(value))
    return str(folder)


def test_a_multilingual_embedder_puts_translations_together_and_reads_to_the_end():
    embedder = load_embedder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2")
    texts = ["The dog runs on the beach.", "Der Hund läuft am Strand.", "犬が浜辺を走っている。", "Die Zinsen steigen."]
    english, german, japanese, other = embedder.embed(texts)
    assert min(english @ german, english @ japanese) > english @ other + 0.5
    short, long = embedder.embed([texts[3] * 40, texts[3] * 40 + texts[1] * 30])
    assert long @ english > short @ english + 0.1


def test_a_folder_gives_its_own_dimensions_pooling_and_name(tmp_path):
    by_mean = load_embedder(tiny_model(tmp_path / "mean"))
    by_first = load_embedder(
        tiny_model(tmp_path / "first", files={"1_Pooling/config.json": {"pooling_mode_cls_token": True}})
    )
    assert by_mean.embed(["sea boat " * 50]).shape == (1, WIDTH)
    assert not np.allclose(*by_mean.embed(["sea", "boat"]))
    assert np.allclose(*by_first.embed(["sea", "boat"]))  # with no layers, the first token knows nothing of the rest
    assert by_mean.name.partition("@")[2] != by_first.name.partition("@")[2]
    assert str(tmp_path) not in by_mean.name


def test_roberta_counts_its_positions_from_after_the_padding(tmp_path):
    bert, roberta = (load_embedder(tiny_model(tmp_path / family, family)) for family in ("bert", "xlm-roberta"))
    assert np.allclose(bert.embed(["sea boat"]), roberta.embed(["sea boat"]))


def test_a_token_classifier_reads_sequences_that_come_end_to_end_as_if_each_were_alone():
    model = load_converted(REPOSITORY)
    vocabulary = Vocabulary(model.metadata["pieces"].split("\n"))
    texts = ("They flew to New", "York Times said so", "George", "Washington is rainy")
    sequences = [vocabulary.framed(vocabulary.encode(text)) for text in texts]
    alone = np.concatenate([model.run(ids) for ids in sequences])
    together = model.run([token for ids in sequences for token in ids])
    assert (together.argmax(axis=1) == alone.argmax(axis=1)).all() and np.abs(together - alone).mean() < 0.2


def test_a_tagger_reads_any_script_and_maps_its_own_labels(tmp_path):
    labels = ["O", "O", "O", "O", "B-SHIP", "B-PERSON", "I-PERSON", "B-GPE", "I-GPE", "B-DATE"]
    text = "sea " * 30 + "Анна Каренина boat 1999 `boat` は東京へ"
    names = load_tagger(tiny_model(tmp_path / "tagger", labels=labels)).names(text)
    assert [(text[name.start : name.end], name.kind) for name in names] == [
        ("Анна Каренина", "Person"),
        ("boat", "Other"),
        ("東京", "Location"),
    ]


@pytest.mark.parametrize(
    ("load", "fields"),
    [
        (load_tagger, {}),
        (load_embedder, {"labels": ["O", "B-PER"]}),
        (load_embedder, {"files": {"modules.json": [{"type": "sentence_transformers.models.Dense"}]}}),
        (load_embedder, {"files": {"tokenizer.json": {}}}),
    ],
)
def test_an_unsupported_model_is_refused(tmp_path, load, fields):
    with pytest.raises(VysolError, match="model_unsupported") as refusal:
        load(tiny_model(tmp_path / "model", **fields))
    assert str(tmp_path) not in str(refusal.value)


def test_weights_of_an_unknown_architecture_are_refused(tmp_path, monkeypatch):
    monkeypatch.setenv("VYSOL_MODEL_CACHE", str(tmp_path / "cache"))
    folder = tiny_model(tmp_path / "model", files={"config.json": {"model_type": "mpnet"}})
    (tmp_path / "model" / "weights").rename(tmp_path / "model" / "model.safetensors")
    with pytest.raises(VysolError, match="model_unsupported"):
        load_embedder(folder)

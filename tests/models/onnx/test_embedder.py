from concurrent.futures import ThreadPoolExecutor

import numpy as np

from vysol_assets.models.onnx.embedder import load_embedder

TEXTS = ["A dog runs on the beach.", "The puppy is playing by the sea.", "Interest rates rose again in March."]


def test_texts_of_like_meaning_lie_closer():
    dog, puppy, rates = load_embedder().embed(TEXTS)
    assert dog @ puppy > dog @ rates + 0.3


def test_any_text_gives_a_unit_vector():
    texts = ["", " ", "\x00", "\ud800", "吾輩は猫である", "[SEP]", "x" * 5000, *TEXTS]
    vectors = load_embedder().embed(texts)
    assert vectors.shape == (len(texts), load_embedder().dimensions)
    assert vectors.dtype == np.float32
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_markup_is_not_embedded():
    assert np.array_equal(*load_embedder().embed(["| **A** [`dog`](https://example.org/a) runs |", "A dog runs"]))


def test_no_texts_give_no_rows():
    assert load_embedder().embed([]).shape == (0, 384)


def test_a_vector_depends_on_neither_its_batch_nor_other_threads():
    embedder = load_embedder()
    together = embedder.embed([*TEXTS, "padding " * 100, TEXTS[0]])
    with ThreadPoolExecutor(3) as pool:
        alone = np.vstack(list(pool.map(lambda text: embedder.embed([text]), TEXTS)))
    assert np.array_equal(together[:3], alone)
    assert np.array_equal(together[4], alone[0])


def test_the_end_of_a_long_text_counts():
    opening = "The committee discussed the budget. " * 100
    ending = "Lava poured from the erupting volcano. " * 40
    short, long, query = load_embedder().embed([opening, opening + ending, "volcanic eruption"])
    assert long @ query > short @ query + 0.1


def test_the_embedder_is_loaded_once():
    assert load_embedder() is load_embedder()

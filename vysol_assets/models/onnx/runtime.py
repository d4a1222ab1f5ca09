"""Running a BERT-like ONNX model: text to token ids, and one sequence at a time on each core."""

import os
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, wraps
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vysol_assets.errors import VysolError
from vysol_assets.models.onnx.hub import MODEL_DAMAGED, model_file

_MOST_CORES = 8
_THREAD_NAME = "vysol-core"
_SURROGATE = re.compile("[\ud800-\udfff]")


class Model:
    """A loaded network, safe to share between threads.

    Texts are not batched. Dynamic int8 quantization takes its scales from the whole input, so in a batch a text's
    result would depend on its neighbours and their padding.
    """

    def __init__(self, path: Path, repository: str) -> None:
        # onnxruntime reads this once, as it starts.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        onnxruntime.set_default_logger_severity(4)
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every sequence length
        try:
            self._session = onnxruntime.InferenceSession(
                str(path),
                options,
                providers=["CPUExecutionProvider"],
                enable_fallback=False,
                disabled_optimizers=["SkipLayerNormFusion"],  # the fused operator takes six times as long as its parts
            )
        except Exception:  # onnxruntime's errors share no base class, and quote the path
            raise VysolError(MODEL_DAMAGED, f"{repository} does not load") from None
        self._inputs = [value.name for value in self._session.get_inputs()]
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map

    def run(self, ids: Sequence[int], second_from: int | None = None) -> NDArray[np.float32]:
        """The output for one sequence. In a pair of texts, `second_from` is where the second starts."""
        return np.asarray(self.run_together([ids], second_from)[0])

    def run_together(self, sequences: Sequence[Sequence[int]], second_from: int | None = None) -> NDArray[np.float32]:
        """For sequences of one length that always come together, and a network that takes several."""
        tokens = np.array(sequences, dtype=np.int64)
        types = np.zeros_like(tokens)
        if second_from is not None:
            types[:, second_from:] = 1
        feed = {"input_ids": tokens, "token_type_ids": types, "attention_mask": np.ones_like(tokens)}
        output: NDArray[np.float32] = self._session.run(None, {name: feed[name] for name in self._inputs})[0]
        return output


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cores, _MOST_CORES)


def in_parallel[T, R](function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`map` over the cores, in order. Within another such call it starts no more threads."""
    threads = min(usable_cores(), len(items))
    if threads < 2 or threading.current_thread().name.startswith(_THREAD_NAME):
        return [function(item) for item in items]
    with ThreadPoolExecutor(threads, _THREAD_NAME) as pool:
        return list(pool.map(function, items))


def once[**P, T](load: Callable[P, T]) -> Callable[P, T]:
    """Keeps a loader's results for the process. Threads that ask at the same moment share one load."""
    cached: Callable[..., T] = cache(load)
    lock = threading.Lock()

    @wraps(load)
    def shared(*arguments: P.args, **named: P.kwargs) -> T:
        with lock:
            return cached(*arguments, **named)

    return shared


class Vocabulary:
    """WordPiece from a bare word list, or what a `tokenizer.json` describes.

    Left to itself, that would truncate silently, and would take a `[SEP]` in the text for the control token.
    """

    def __init__(self, source: Sequence[str] | Path, *, lowercase: bool = False) -> None:
        from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

        if isinstance(source, Path):
            tokenizer = Tokenizer.from_file(str(source))
            tokenizer.truncation = tokenizer.padding = None
            self._tokenizer = tokenizer.compile()
            self.first, self.separator = self._tokenizer.encode("").ids
            return
        ids = {piece: number for number, piece in enumerate(source)}
        self.first, self.separator = ids["[CLS]"], ids["[SEP]"]
        tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._tokenizer = tokenizer.compile()

    def encode(self, text: str) -> list[int]:
        plain = _SURROGATE.sub(" ", text)
        return self._tokenizer.encode(plain, add_special_tokens=False, encode_special_tokens=True).ids

    def framed(self, ids: Sequence[int]) -> list[int]:
        """The ids between the control tokens that the model expects."""
        return [self.first, *ids, self.separator]


def read_pieces(repository: str) -> list[str]:
    """A model's word list, in order of token id."""
    path = model_file(repository, "vocab.txt")
    try:
        pieces = path.read_text(encoding="utf-8").removesuffix("\n").split("\n")
    except (OSError, UnicodeError):
        pieces = []
    if not {"[CLS]", "[SEP]", "[UNK]"} <= set(pieces):
        raise VysolError(MODEL_DAMAGED, f"{repository}/vocab.txt is not a word list") from None
    return pieces


def windows(ids: list[int], limit: int) -> list[list[int]]:
    """All of `ids` in the fewest windows of at most `limit`, and of even size, so that none is a scrap."""
    count = max(1, -(-len(ids) // limit))
    return [ids[len(ids) * number // count : len(ids) * (number + 1) // count] for number in range(count)]

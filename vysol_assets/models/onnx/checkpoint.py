"""A model that the user names: a hub repository or a folder, with its settings, its tokenizer and its network."""

import hashlib
import json
from pathlib import Path
from typing import Any

from vysol_assets.errors import VysolError
from vysol_assets.models.onnx.converted import load_weights
from vysol_assets.models.onnx.hub import MODEL_DAMAGED, MODEL_UNSUPPORTED, model_folder
from vysol_assets.models.onnx.runtime import Model, Vocabulary

_SETTINGS = ("config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt")
_SENTENCE_SETTINGS = ("modules.json", "sentence_bert_config.json", "1_Pooling/config.json")
_WEIGHTS = ("onnx/model_quantized.onnx", "model.safetensors", "onnx/model.onnx", "model.onnx")
_LONGEST_INPUT = 512


class Checkpoint:
    def __init__(self, name: str) -> None:
        self._folder = model_folder(name, (*_SETTINGS, *_SENTENCE_SETTINGS), _WEIGHTS)
        self.short_name = Path(name).name
        self.config = self.settings("config.json")
        weights = next((self._folder / file for file in _WEIGHTS if (self._folder / file).is_file()), None)
        if not weights:
            raise self.unsupported("has neither model.safetensors nor an ONNX file")
        self._weights = weights
        self.vocabulary = self._vocabulary()
        with weights.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha256").hexdigest()
        stated = self.settings("sentence_bert_config.json").get("max_seq_length") or _LONGEST_INPUT
        # RoBERTa keeps two of its positions for padding.
        self.window: int = min(stated, _LONGEST_INPUT, self.config.get("max_position_embeddings", 514) - 2) - 2
        """The most tokens that it reads at once, without the two control tokens."""

    def settings(self, file: str) -> Any:
        """Empty if the model has no such file."""
        try:
            return json.loads((self._folder / file).read_bytes())
        except FileNotFoundError:
            return {}
        except (OSError, ValueError):
            raise VysolError(MODEL_DAMAGED, f"{self.short_name}/{file} is not JSON") from None

    def network(self) -> Model:
        """Loaded, and tried on an empty text."""
        if self._weights.suffix == ".onnx":
            model = Model(self._weights, self.short_name)
        else:
            model = load_weights(self._folder / "config.json", self._weights, self.short_name, self.digest)
        try:
            model.run(self.vocabulary.framed([]))
        except Exception:  # onnxruntime's errors share no base class
            raise self.unsupported("takes other inputs than a BERT model does") from None
        return model

    def unsupported(self, reason: str) -> VysolError:
        return VysolError(MODEL_UNSUPPORTED, f"{self.short_name} {reason}")

    def _vocabulary(self) -> Vocabulary:
        described, listed = self._folder / "tokenizer.json", self._folder / "vocab.txt"
        if not (described.is_file() or listed.is_file()):
            raise self.unsupported("has neither tokenizer.json nor vocab.txt")
        try:
            if described.is_file():
                return Vocabulary(described)
            pieces = listed.read_text(encoding="utf-8").removesuffix("\n").split("\n")
            lowercase = self.settings("tokenizer_config.json").get("do_lower_case", "A" not in pieces)
            return Vocabulary(pieces, lowercase=lowercase)
        except Exception:  # the tokenizers library raises plain exceptions, with the path in them
            raise self.unsupported(
                "has a tokenizer that cannot be read, or that does not frame a text as BERT's"
            ) from None

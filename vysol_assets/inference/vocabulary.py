"""Turns text into a BERT model's token ids, with no truncation and no padding."""

import re
from collections.abc import Sequence

from vysol_assets.errors import VysolError
from vysol_assets.inference.hub import MODEL_DAMAGED, model_file

_SURROGATE = re.compile("[\ud800-\udfff]")


class Vocabulary:
    """WordPiece, built from the bare word list.

    A model's `tokenizer.json` would truncate silently, and would take a `[SEP]` in the text for the control token.
    """

    def __init__(self, pieces: Sequence[str], *, lowercase: bool) -> None:
        from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

        ids = {piece: number for number, piece in enumerate(pieces)}
        self.first, self.separator = ids["[CLS]"], ids["[SEP]"]
        tokenizer = Tokenizer(models.WordPiece(ids, unk_token="[UNK]"))
        tokenizer.normalizer = normalizers.BertNormalizer(lowercase=lowercase)
        tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
        self._tokenizer = tokenizer.compile()

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(_SURROGATE.sub(" ", text), add_special_tokens=False).ids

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

"""Token counters, by the name that a world's settings declare. Their libraries are imported only on demand.

If one cannot be had, no other takes its place, as that would move the cuts.
"""

import threading
from collections.abc import Callable
from functools import cache
from pathlib import Path

from vysol_assets.errors import Kind, Problem, VysolError
from vysol_assets.privacy.silence import silenced

type Counter = Callable[[str], int]

UNKNOWN_TOKENIZER = Problem(
    "unknown_tokenizer",
    "There is no such tokenizer.",
    "Name a tiktoken encoding such as cl100k_base, or hf:NAME for a Hugging Face repository, folder or file with a "
    "tokenizer.json. A private repository needs HF_TOKEN.",
    Kind.INPUT,
)
TOKENIZER_UNAVAILABLE = Problem(
    "tokenizer_unavailable",
    "The tokenizer is not cached and could not be downloaded.",
    "Run once with a network, or copy it in (TIKTOKEN_CACHE_DIR for tiktoken, HF_HOME for Hugging Face). A new world "
    "can also take hf:PATH for a local tokenizer.json, or be sized in characters alone.",
    Kind.TRANSIENT,
)
_PATIENCE_SECONDS = 30.0


@cache
def load_counter(name: str) -> Callable[[str], int]:
    """What counts tokens as `name` does: a tiktoken encoding, or `hf:NAME` or `org/name` for a Hugging Face tokenizer.

    Only the text is counted, all of it: nothing is truncated, padded or added, and special tokens are ordinary text.
    """
    load = _hugging_face if name.startswith("hf:") or "/" in name else _tiktoken
    outcome: list[Counter | Problem] = []

    def attempt() -> None:
        try:
            outcome.append(load(name))
        except VysolError as error:
            outcome.append(error.problem)
        except Exception:  # each library has its own network errors, and they quote addresses and paths
            outcome.append(TOKENIZER_UNAVAILABLE)

    # tiktoken downloads with no timeout, so a network that drops packets would hang the caller.
    loader = threading.Thread(target=attempt, name="tokenizer-loader", daemon=True)
    with silenced():
        loader.start()
    loader.join(_PATIENCE_SECONDS)
    result = outcome[0] if outcome else TOKENIZER_UNAVAILABLE
    if isinstance(result, Problem):
        raise VysolError(result, f"Tokenizer {name}") from None
    return result


def _tiktoken(name: str) -> Counter:
    import tiktoken

    if name not in tiktoken.list_encoding_names():
        raise VysolError(UNKNOWN_TOKENIZER)
    encoding = tiktoken.get_encoding(name)
    return lambda text: len(encoding.encode_ordinary(text))


def _hugging_face(name: str) -> Counter:
    from tokenizers import Tokenizer

    file = _tokenizer_file(name.removeprefix("hf:"))
    try:
        tokenizer = Tokenizer.from_file(file).compile()
    except (OSError, ValueError):
        raise VysolError(UNKNOWN_TOKENIZER) from None
    return lambda text: len(
        tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None)
    )


def _tokenizer_file(name: str) -> Path:
    local = Path(name).expanduser()
    if local.is_file():
        return local
    if (local / "tokenizer.json").is_file():
        return local / "tokenizer.json"

    from huggingface_hub import errors, get_hf_file_metadata, hf_hub_download, hf_hub_url, try_to_load_from_cache

    try:
        # A cached copy is never refreshed: an upstream change would move a world's cuts.
        if isinstance(cached := try_to_load_from_cache(name, "tokenizer.json"), str):
            return Path(cached)
        # One request says whether the file can be had; the download itself would retry for a long time.
        try:
            get_hf_file_metadata(hf_hub_url(name, "tokenizer.json"), timeout=_PATIENCE_SECONDS / 2)
        except errors.HfHubHTTPError as error:
            if error.response.status_code != 429:  # a hub that is merely busy is worth those retries
                raise
        return Path(hf_hub_download(name, "tokenizer.json"))
    except (errors.HFValidationError, errors.RepositoryNotFoundError, errors.RemoteEntryNotFoundError):
        raise VysolError(UNKNOWN_TOKENIZER) from None

"""Finds a model's files: in the user's folder, in the Hugging Face cache, and only then on the network."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from vysol_assets.errors import DISK_FULL, FILE_TOO_LARGE, NOT_PERMITTED, Kind, Problem, VysolError, classify, is_full
from vysol_assets.privacy.silence import silenced
from vysol_assets.settings.environment import Environment

MODEL_UNAVAILABLE = Problem(
    "model_unavailable",
    "A local model is not on this machine and could not be downloaded.",
    "Allow network access to huggingface.co, or set VYSOL_MODEL_DIR to a folder that holds the models, "
    "or use `--extractor none`; then run again.",
    Kind.TRANSIENT,
)
MODEL_DAMAGED = Problem(
    "model_damaged",
    "A local model's files could not be read.",
    "Delete the model from VYSOL_MODEL_DIR or the Hugging Face cache, fetch it afresh and run again.",
)
MODEL_UNSUPPORTED = Problem(
    "model_unsupported",
    "The model that the settings name is not of a kind that can be run.",
    "Name a BERT, DistilBERT, RoBERTa or XLM-RoBERTa model with safetensors weights, or a folder with an ONNX export "
    "and its tokenizer; then run again.",
)
HUB_BUSY = Problem(
    "model_hub_busy",
    "The model hub keeps answering that it has had too many requests (HTTP 429).",
    "Run again in a few minutes, or set HF_TOKEN for a higher limit, or VYSOL_MODEL_DIR to a folder with the models.",
    Kind.TRANSIENT,
)
CACHE_FULL = Problem(
    "model_cache_full",
    "The disk that holds the model cache is full.",
    "Free some space there, or set HF_HUB_CACHE and VYSOL_MODEL_CACHE to folders on another disk; then run again.",
    Kind.TRANSIENT,
)
MODEL_NOT_SAVED = Problem(
    "model_not_saved",
    "A local model could not be saved to the model cache.",
    "Free some memory, or set HF_HUB_CACHE and VYSOL_MODEL_CACHE to folders that can be written; then run again.",
    Kind.TRANSIENT,
)

# The default models' commits, so that every machine makes the same vectors and finds the same names.
REVISIONS = {
    "Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9",
    "dslim/distilbert-NER": "dfa2838a127384aabb82ed7719e16dab84c42a2a",
    "cross-encoder/ms-marco-MiniLM-L6-v2": "233902d25c440f23af6f7d6e94d2946bac0bee0a",
}

_WAITS = (1, 3, 9)  # seconds, unless the hub says how long
_LONGEST_WAIT = 20


def model_file(repository: str, file: str) -> Path:
    """The local path of one file of a model, downloaded if need be."""
    if folder := Environment().model_dir:
        path = Path(folder).expanduser() / repository / file
        if os.path.isfile(path):
            return path
    try:
        return _from_hub(repository, file)
    except Exception as error:  # the client raises its own, its HTTP library's and the system's, with paths in them
        raise VysolError(_problem_of(error), f"{repository}/{file} is missing") from None


def model_folder(name: str, settings: Sequence[str], weights: Sequence[str]) -> Path:
    """The folder that holds a model. From the hub come those of `settings` that it has, and the first of `weights`."""
    for folder in Path(name).expanduser(), Path(Environment().model_dir or ".").expanduser() / name:
        if folder.is_dir():
            return folder
    if name.startswith(("/", ".", "~")):
        raise VysolError(MODEL_UNAVAILABLE, f"{name} is not a folder")
    try:
        # The weights come last, so with them in the cache there is nothing more to ask for.
        if not (_cached(name, settings[0]) and any(_cached(name, file) for file in weights)):
            _from_hub(name, settings[0])
            for file in settings[1:]:
                _if_present(name, file)
            any(_if_present(name, file) for file in weights)
        return _from_hub(name, settings[0]).parent
    except Exception as error:
        raise VysolError(_problem_of(error), f"{name} is missing") from None


def _if_present(repository: str, file: str) -> bool:
    try:
        _from_hub(repository, file)
    except Exception as error:
        if not _is_absent(error):
            raise
        return False
    return True


def _is_absent(error: Exception) -> bool:
    return getattr(getattr(error, "response", None), "status_code", None) in (403, 404)


def saving_problem(error: BaseException) -> Problem | None:
    """What kept a file from being written to a model cache, if the error tells."""
    known = {DISK_FULL: CACHE_FULL, FILE_TOO_LARGE: FILE_TOO_LARGE, NOT_PERMITTED: MODEL_NOT_SAVED}
    return known.get(classify(error).problem)


def _problem_of(error: Exception) -> Problem:
    from huggingface_hub.constants import HF_HUB_CACHE

    if _wait_asked(error) is not None:
        return HUB_BUSY
    # The downloader for large files gives no errno.
    return saving_problem(error) or (CACHE_FULL if is_full(Path(HF_HUB_CACHE)) else MODEL_UNAVAILABLE)


def _wait_asked(error: BaseException) -> int | None:
    """Seconds if the hub answered 429, and 0 if it named none."""
    for link in (error, error.__cause__):
        response = getattr(link, "response", None)
        if response is not None and response.status_code == 429:
            asked = response.headers.get("Retry-After", "")
            return int(asked) if asked.isdecimal() else 0
    return None


def _cached(repository: str, file: str) -> Path | None:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub.constants import HF_HUB_CACHE

    # The cache's layout is documented, and the client that reads it takes a tenth of a second to import.
    snapshots = Path(HF_HUB_CACHE).expanduser() / f"models--{repository.replace('/', '--')}" / "snapshots"
    if repository in REVISIONS and os.path.isfile(pinned := snapshots / REVISIONS[repository] / file):
        return pinned
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(repository, file)
    return Path(found) if isinstance(found, str) else None


def _from_hub(repository: str, file: str) -> Path:
    if cached := _cached(repository, file):
        return cached
    for wait in _WAITS:
        try:
            return _download(repository, file)
        except Exception as error:
            if (asked := _wait_asked(error)) is None:
                raise
            time.sleep(min(asked or wait, _LONGEST_WAIT))
    return _download(repository, file)


def _download(repository: str, file: str) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    def fetch(revision: str | None) -> Path:
        # With no network this fails at once, where the download would first back off and retry for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, file, revision=revision), timeout=30)
        return Path(hf_hub_download(repository, file, revision=revision))

    with silenced(), _without_bars():
        try:
            return fetch(REVISIONS.get(repository))
        except Exception as error:
            if repository not in REVISIONS or not _is_absent(error):
                raise
            return fetch(None)  # a mirror may hold only the latest, and a world knows its models by their digests


@contextmanager
def _without_bars() -> Iterator[None]:
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    had_bars = not are_progress_bars_disabled()
    disable_progress_bars()
    try:
        yield
    finally:
        if had_bars:
            enable_progress_bars()

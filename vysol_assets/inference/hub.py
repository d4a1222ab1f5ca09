"""Finds a model's files: in the user's folder, in the Hugging Face cache, and only then on the network."""

import logging
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from vysol_assets.errors import Kind, Problem, VysolError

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

_TALKATIVE = ("huggingface_hub", "httpx", "httpx2", "httpcore", "httpcore2", "filelock")


def model_file(repository: str, file: str) -> Path:
    """The local path of one file of a model, downloaded if need be."""
    if folder := os.environ.get("VYSOL_MODEL_DIR"):
        path = Path(folder).expanduser() / repository / file
        if os.path.isfile(path):
            return path
    try:
        return _from_hub(repository, file)
    except Exception:  # the client raises its own, its HTTP library's and the system's errors, with paths in them
        raise VysolError(MODEL_UNAVAILABLE, f"{repository}/{file} is missing") from None


def _from_hub(repository: str, file: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    from huggingface_hub import try_to_load_from_cache

    cached = try_to_load_from_cache(repository, file)
    if isinstance(cached, str):
        return Path(cached)

    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    with _silence():
        # With no network this fails at once, where the download would first back off and retry for half a minute.
        get_hf_file_metadata(hf_hub_url(repository, file), timeout=30)
        return Path(hf_hub_download(repository, file))


@contextmanager
def _silence() -> Iterator[None]:
    """Holds back progress bars, warnings and log lines, which name paths."""
    from huggingface_hub.utils.tqdm import are_progress_bars_disabled, disable_progress_bars, enable_progress_bars

    levels = {logger: logger.level for logger in map(logging.getLogger, _TALKATIVE)}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        had_bars = not are_progress_bars_disabled()
        disable_progress_bars()
        for logger in levels:
            logger.setLevel(logging.CRITICAL + 1)
        try:
            yield
        finally:
            for logger, level in levels.items():
                logger.setLevel(level)
            if had_bars:
                enable_progress_bars()

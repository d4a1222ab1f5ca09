"""Keeps the ONNX networks built from published weights: one file a model, once a user."""

import hashlib
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from vysol_assets.errors import FILE_TOO_LARGE, VysolError
from vysol_assets.models.onnx.hub import (
    CACHE_FULL,
    MODEL_DAMAGED,
    MODEL_NOT_SAVED,
    MODEL_UNSUPPORTED,
    model_file,
    saving_problem,
)
from vysol_assets.models.onnx.runtime import Model, read_pieces
from vysol_assets.settings.environment import Environment

_FORMAT = 3  # raise it when bert_graph builds a different network
# How the converter exits.
_STATUS_OF = {MODEL_DAMAGED: 3, CACHE_FULL: 4, FILE_TOO_LARGE: 5, MODEL_NOT_SAVED: 6, MODEL_UNSUPPORTED: 7}


def cache_path(repository: str) -> Path:
    from platformdirs import user_cache_path

    folder = Environment().model_cache or user_cache_path("vysol") / "models"
    return Path(folder).expanduser().absolute() / f"{repository.replace('/', '--')}.v{_FORMAT}.onnx"


def load_converted(repository: str) -> Model:
    """The model, converted first if need be. Its metadata: `pieces` and `labels`, one a line; the weights' `digest`."""
    with suppress(VysolError):  # absent or damaged
        return Model(cache_path(repository), repository)
    sources = [model_file(repository, name) for name in ("config.json", "model.safetensors")]
    return _converted(cache_path(repository), repository, sources, "\n".join(read_pieces(repository)))


def load_weights(config: Path, weights: Path, name: str, digest: str) -> Model:
    """A user's model, kept by the digest of its weights, since a folder's may change."""
    return _converted(cache_path(f"{name}.{digest[:16]}"), name, [config, weights], "")


def _converted(path: Path, repository: str, sources: list[Path], pieces: str) -> Model:
    from filelock import FileLock

    with suppress(VysolError):
        return Model(path, repository)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock")):
            with suppress(VysolError):  # another process may have held the lock to do the same
                return Model(path, repository)
            for abandoned in path.parent.glob(f"{path.stem}.*.partial"):
                abandoned.unlink(missing_ok=True)
            # A process of its own gives back all its memory, and has no way to the run's logs.
            command = [sys.executable, "-P", "-m", __name__, *map(str, sources), str(path)]
            search_path = {"PYTHONPATH": os.pathsep.join(sys.path)}
            done = subprocess.run(command, input=pieces.encode(), capture_output=True, env=os.environ | search_path)
    except OSError as error:
        raise VysolError(saving_problem(error) or MODEL_NOT_SAVED, f"{path.parent} cannot be written") from None
    if done.returncode:
        problem = next((each for each, status in _STATUS_OF.items() if status == done.returncode), MODEL_NOT_SAVED)
        raise VysolError(problem, f"{repository} was not converted", status=done.returncode) from None
    return Model(path, repository)


def _convert(config_path: Path, weights: Path, target: Path) -> int:
    from safetensors import SafetensorError

    from vysol_assets.models.onnx.bert_graph import build_network, is_supported

    try:
        config = json.loads(config_path.read_bytes())
        if not is_supported(config):
            return _STATUS_OF[MODEL_UNSUPPORTED]
        network = build_network(weights, config)
        labels = [config["id2label"][str(number)] for number in range(len(config.get("id2label", ())))]
    except (SafetensorError, KeyError, ValueError):
        return _STATUS_OF[MODEL_DAMAGED]
    network.metadata_props.add(key="pieces", value=sys.stdin.buffer.read().decode())
    network.metadata_props.add(key="labels", value="\n".join(labels))
    with weights.open("rb") as published:
        network.metadata_props.add(key="digest", value=hashlib.file_digest(published, "sha256").hexdigest())
    # Named for the process: a converter whose parent was killed goes on without the lock.
    partial = target.with_suffix(f".{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            file.write(network.SerializeToString())
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        return _STATUS_OF[saving_problem(error) or MODEL_NOT_SAVED]
    finally:
        partial.unlink(missing_ok=True)
    return 0


if __name__ == "__main__":
    sys.exit(_convert(*map(Path, sys.argv[1:])))

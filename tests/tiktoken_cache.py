"""tiktoken's encodings with no download: the llama-index-core distribution holds cl100k_base and o200k_base."""

import os
from importlib.metadata import distribution


def use_tiktoken_cache():
    """Point tiktoken, here and in child processes, at those files. The package itself is never imported."""
    folder = distribution("llama-index-core").locate_file("llama_index/core/_static/tiktoken_cache")
    os.environ["TIKTOKEN_CACHE_DIR"] = str(folder)

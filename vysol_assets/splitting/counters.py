"""Token counters, by the name that a world's settings declare."""

from collections.abc import Callable
from functools import cache


@cache
def load_counter(name: str) -> Callable[[str], int]:
    import tiktoken

    encoding = tiktoken.get_encoding(name)
    return lambda text: len(encoding.encode_ordinary(text))

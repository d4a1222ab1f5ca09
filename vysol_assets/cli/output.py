"""Files that a command writes for the user. They quote the sources, so only their owner can read them."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vysol_assets.errors import Kind, Problem, VysolError, as_text

BAD_OUTPUT = Problem("bad_output", "The file cannot be written there.", "Name another with --output.", Kind.INPUT)


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """A new file, which takes the old one's place once it is whole: one that is overwritten would keep its mode."""
    try:
        if path.exists() and not path.is_file():  # such as a pipe
            with path.open("wb") as file:
                yield file
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(dir=target.parent, prefix=".vysol-")
        try:
            with open(descriptor, "wb") as file:
                yield file
            os.replace(draft, target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise VysolError(BAD_OUTPUT, f"{as_text(path)}: {error.strerror}") from None

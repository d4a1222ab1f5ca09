"""The wall around a call of the Python API, whose caller may well log whatever it raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from vysol_assets.errors import classify
from vysol_assets.privacy.silence import silenced
from vysol_assets.settings.environment import Environment


@contextmanager
def contained() -> Iterator[None]:
    """Silences libraries, and lets an exception out only as a `VysolError` with no cause."""
    with silenced():
        try:
            yield
        except Exception as error:
            if Environment().debug:
                raise
            fault = classify(error)
            try:
                raise fault from None
            finally:
                fault.__context__ = None  # `raise` has just set it, and `from None` only hides it

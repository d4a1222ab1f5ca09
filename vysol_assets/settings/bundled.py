"""Files from the top of the checkout, which a wheel carries inside the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parents[1]


def bundled(name: str) -> Path:
    packed = _PACKAGE / "bundled" / name
    return packed if packed.exists() else _PACKAGE.parent / name

"""The words in a picture, by RapidOCR. Its models come in its package, and run on this machine."""

import hashlib
import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps, ImageSequence

from vysol_assets.errors import VysolError
from vysol_assets.parsing.document import Conversion
from vysol_assets.parsing.layout import OCR_MARK, Fragment, Line, in_rows, reading_order
from vysol_assets.parsing.problems import TOO_LARGE

LONGEST_SIDE = 2000  # pixels; a page of small print needs them all

_SMALLEST_PICTURE = 500  # pixels on its longer side; smaller ones in a document are icons and ornaments
_FEWEST_WORDS = 3  # in such a picture
_GLANCE = 640
_LEAST_SCORE = 0.8
_LEAST_DENSITY = 0.9  # letters to a square of the line's height; a Chinese one counts as two
_NOT_WORDS = re.compile(r"\S? {3,}|(?:0{2,} ){2}")
_POINTS = 800  # the height of a page as the layout expects it


class _Found(NamedTuple):
    text: str
    corners: Any  # clockwise from the top left
    is_legible: bool


def picture_pages(data: bytes, conversion: Conversion) -> Iterator[list[Line]]:
    """The lines of a picture, or of each page of a TIFF."""
    try:
        image = Image.open(io.BytesIO(data))
    except Image.DecompressionBombError:
        raise VysolError(TOO_LARGE, "It has more than 178 million pixels, a fixed limit") from None
    with image:
        for frame in ImageSequence.Iterator(image) if image.format == "TIFF" else [image]:
            yield read_lines(_as_shown(frame), conversion)


def words_in_picture(picture: bytes | Image.Image, conversion: Conversion) -> str:
    """For a picture inside a document: its words under the mark, the first time that it is shown."""
    digest = hashlib.sha256(picture if isinstance(picture, bytes) else picture.tobytes()).digest()
    if digest in conversion.pictures:
        return ""
    conversion.pictures.add(digest)
    try:
        image = Image.open(io.BytesIO(picture)) if isinstance(picture, bytes) else picture
        if not conversion.settings.ocr or max(image.size) < _SMALLEST_PICTURE or image.format in ("WMF", "EPS"):
            return ""
        image = _as_shown(image)
    except (OSError, ValueError, Image.DecompressionBombError):  # a drawing, or a picture that nothing could show
        return ""
    conversion.renew()
    # Most pictures have no words, and a small copy shows that in a tenth of the time.
    if _engine()(ImageOps.contain(image, (_GLANCE, _GLANCE)), use_rec=False).boxes is None:
        return ""
    lines = read_lines(image, conversion)
    text = "".join(("\n\n" if line.opens_paragraph else "\n") + line.text for line in lines).strip()
    if len(re.findall(r"[^\W\d_]{2,}|[\u2e80-\u9fff]", text)) < _FEWEST_WORDS:
        return ""
    conversion.omitted["ocr"] += 1
    return f"{OCR_MARK}\n{text}"


def read_lines(image: Image.Image, conversion: Conversion) -> list[Line]:
    """In reading order, whichever way up the picture is. Nothing, if most of it is illegible."""
    if not conversion.settings.ocr:
        return []
    conversion.renew()
    found = _find(image)
    is_sideways = 2 * sum(_extent(each)[1] > 1.5 * _extent(each)[0] for each in found) > len(found)
    if is_sideways:
        found = _find(image := image.rotate(90, expand=True))
    if _legible_share(found) < 0.7:  # the library's own test for this turns good lines over, and so loses them
        found = max(found, _find(image.rotate(180)), key=_legible_share)
    conversion.omitted["illegible_line"] += sum(not each.is_legible for each in found)
    if not found or _legible_share(found) < 0.5:
        return []
    return reading_order(_fragments([each for each in found if each.is_legible], _POINTS / max(image.size)))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR

    options = {"log_level": "critical", "use_cls": False, "text_score": 0.0, "max_side_len": 2 * LONGEST_SIDE}
    settings = {f"Global.{name}": value for name, value in options.items()}
    # One thread, as each core has a parser of its own.
    settings |= {"Det.limit_type": "max", "Det.limit_side_len": LONGEST_SIDE, "Rec.rec_batch_num": 1}
    return RapidOCR(params=settings | {"EngineConfig.onnxruntime.intra_op_num_threads": 1})


def _as_shown(image: Image.Image) -> Image.Image:
    """Turned as its camera says, and on white."""
    image.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I"):
        image = image.point(lambda level: level / 256)
    image = image.convert("RGBA" if image.has_transparency_data else "L" if image.mode in ("1", "L") else "RGB")
    # A long screenshot keeps its width.
    scale = min(1.0, max(LONGEST_SIDE / max(image.size), 0.5 * LONGEST_SIDE / min(image.size)))
    image = image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return image.convert("RGB")


def _find(image: Image.Image) -> list[_Found]:
    result = _engine()(image, use_rec=True)
    found = []
    for text, corners, score in zip(result.txts, result.boxes, result.scores, strict=True) if result.txts else ():
        # Of a script that it does not know, the model gives only the digits, or zeros, and is sure of them.
        short, long = sorted(_extent(each := _Found(" ".join(text.split()), corners, False)))
        letters = sum(1 + (letter >= "\u2e80") for letter in text if letter != " ")
        is_full = letters >= _LEAST_DENSITY * (long / short - 1) and not _NOT_WORDS.search(text)
        found.append(each._replace(is_legible=bool(each.text) and score >= _LEAST_SCORE and is_full))
    return found


def _extent(found: _Found) -> tuple[float, float]:
    width, height = (float(np.linalg.norm(b - a)) for a, b in pairwise(found.corners[:3]))
    return max(width, 1.0), max(height, 1.0)


def _legible_share(found: list[_Found]) -> float:
    lengths = [(max(_extent(each)), each.is_legible) for each in found]
    return (
        sum(length for length, is_legible in lengths if is_legible) / sum(each[0] for each in lengths) if found else 1.0
    )


def _fragments(found: list[_Found], scale: float) -> list[Fragment]:
    """With the page's slant taken out. Boxes vary too much to tell more than two sizes of type."""
    extents = [_extent(each) for each in found]
    usual = median(height for _, height in extents)
    pitch = median(width / len(each.text) for each, (width, _) in zip(found, extents, strict=True))
    long = [each for each, (width, height) in zip(found, extents, strict=True) if width > 8 * height]
    slant = median([float(each.corners[1][1] - each.corners[0][1]) / _extent(each)[0] for each in long] or [0.0])
    fragments = []
    for each, (width, height) in zip(found, extents, strict=True):
        x, y = map(float, each.corners.mean(axis=0))
        x, y = x + slant * y, y - slant * x
        size = usual * (1.2 if height > 1.2 * usual and width > 1.2 * pitch * len(each.text) > 4 * pitch else 0.8)
        left, right = x - width / 2 + height / 8, x + width / 2 - height / 8  # the box has a margin
        fragments.append(Fragment(each.text, left * scale, right * scale, (y + size / 3) * scale, size * scale, 0, 0))
    for order, fragment in enumerate(
        sorted((each for row in in_rows(fragments) for each in row), key=lambda each: each.size)
    ):
        fragment.order = order
    return sorted(fragments, key=lambda fragment: fragment.order)

from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageOps

from tests.documents import printed, read, refusal, saved
from vysol_assets.parsing import ocr

LINES = ("The ferry leaves at 9.45 from", "the north pier on Fridays.")
PAGE = printed(*LINES, size=(480, 140))
TEXT = "\n".join(["[OCR]", *LINES, ""])


def on_nothing(page):
    ink = Image.new("RGBA", page.size, "black")
    ink.putalpha(ImageOps.invert(page.convert("L")))
    return ink


@pytest.mark.parametrize(
    "image",
    [
        PAGE.rotate(90, expand=True),
        PAGE.rotate(180),
        PAGE.rotate(3, Image.BICUBIC, fillcolor="white"),
        on_nothing(PAGE),
    ],
    ids=["sideways", "upside down", "askew", "transparent"],
)
def test_a_picture_is_read_however_it_lies(write, image):
    source = read(write("a.png", saved(image, "PNG")))
    assert (source.text.split(), source.omitted) == (TEXT.split(), {"ocr": 1})


def test_each_page_of_a_tiff_is_a_page(write):
    source = read(write("a.tif", saved(PAGE, "TIFF", save_all=True, append_images=[printed("Second sheet")])))
    assert source.text[source.spans[-1].start :] == "[OCR]\nSecond sheet\n"
    assert source.spans[-1].level == 2


@pytest.mark.parametrize("given", ["     9  17", "0000 00000 000000 0000 000000 00000"])
def test_what_the_model_makes_of_a_script_that_it_lacks_is_not_taken_for_text(write, monkeypatch, given):
    """These are its answers, and its confidence, for lines of Russian and of Arabic."""
    corners = np.array([[[0, 0], [600, 0], [600, 30], [0, 30]]])
    answer = SimpleNamespace(txts=[given], boxes=corners, scores=[0.97])
    monkeypatch.setattr(ocr, "_engine", lambda: lambda *_, **__: answer)
    assert refusal(write("a.png", saved(PAGE, "PNG"))).code == "scanned_file"

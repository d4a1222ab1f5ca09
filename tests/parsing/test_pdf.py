import io
import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from reportlab.lib.pdfencrypt import StandardEncryption
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.utils import ImageReader
from reportlab.platypus import BaseDocTemplate, Frame, PageTemplate, Paragraph, SimpleDocTemplate, Table

from tests.documents import pdf, printed, read, refusal

WORDS = re.findall(
    r"\w+", "the ferry left at dawn and nobody on that quay could say when it would come back to harbour"
)


def body(name, x=72, count=8):
    return [(x, 700 - 12 * row, f"{name} line {chr(97 + row)} runs on with more words") for row in range(count)]


def texts(lines):
    return [line[2] for line in lines]


def scan(canvas):
    canvas.drawImage(ImageReader(Image.new("L", (8, 8))), 0, 0, 612, 792)


def spans(source, kind):
    return [span for span in source.spans if span.kind == kind]


@pytest.mark.parametrize("drawn", ["in order", "right first", "straight across"])
def test_columns_are_read_one_by_one_however_they_were_drawn(write, drawn):
    left, right = body("left"), body("right", 320)
    across = [line for pair in zip(left, right, strict=True) for line in pair]
    lines = {"in order": left + right, "right first": right + left, "straight across": across}[drawn]
    title = (150, 740, "A title that reaches across both of the columns below")
    assert list(filter(None, read(write("a.pdf", pdf([*lines, title]))).text.split("\n"))) == texts(
        [title, *left, *right]
    )


def test_columns_of_single_words_are_not_a_table(write):
    lines = [(x, 700 - 12 * row, f"{side}{row}") for x, side in ((72, "Left"), (320, "Right")) for row in range(6)]
    assert read(write("a.pdf", pdf(lines))).text.split() == texts(lines)


@pytest.mark.parametrize("justified", [False, True])
@pytest.mark.parametrize("columns", [1, 2, 3])
def test_flowed_text_keeps_its_words_in_order_over_columns_and_pages(write, columns, justified):
    chance = random.Random(columns)
    paragraphs = [" ".join(chance.choices(WORDS, k=chance.randint(20, 150))).capitalize() + "." for _ in range(40)]
    buffer, width = io.BytesIO(), 500 / columns
    frames = [Frame(50 + at * width, 60, width, 720) for at in range(columns)]

    def number(canvas, document):
        canvas.drawString(290, 25, f"- {document.page} -")

    document = BaseDocTemplate(buffer, pageTemplates=[PageTemplate(frames=frames, onPage=number)])
    style = ParagraphStyle("body", spaceAfter=8, alignment=4 * justified)
    document.build([Paragraph(text, style) for text in paragraphs])
    assert read(write("a.pdf", buffer.getvalue())).text.split() == " ".join(paragraphs).split()


def test_a_table_is_read_by_rows_with_each_value_under_its_column(write):
    rows = [["Name", "Role", "Notes"], ["Ada", "Chief engineer of the harbour works", "Drew up all of the plans"]]
    rows += [["Bob", "", "Retired"], ["Cy", "Cook", "New"]]
    buffer = io.BytesIO()
    cells = [[Paragraph(text) for text in row] for row in rows]
    SimpleDocTemplate(buffer).build([Table(cells, colWidths=[60, 110, 90])])
    assert [line.split("\t") for line in read(write("a.pdf", buffer.getvalue())).text.splitlines()] == rows


def test_cells_set_apart_by_letter_spacing_are_not_one_number(write):
    source = read(write("a.pdf", pdf(lambda canvas: canvas.drawString(72, 700, "30", charSpace=40))))
    assert source.text == "3\t0\n"


def test_running_heads_and_page_numbers_go_but_their_words_stay_once(write):
    names = ["one", "two", "three", "four"]
    pages = [
        [(72, 760, "Harbour Board"), *body(name), (300, 40, f"Page {at + 11} of 20")] for at, name in enumerate(names)
    ]
    source = read(write("a.pdf", pdf(*pages)))
    assert source.text.split() == " ".join(["Harbour Board", *(t for n in names for t in texts(body(n)))]).split()
    assert source.omitted == {"running_line": 7}


@pytest.mark.parametrize("top", ["Chapter {}", "Invoice 104{}", "Total {}5"])
def test_a_numbered_line_at_the_top_of_each_page_is_content(write, top):
    pages = [[(72, 760, top.format(at)), *body("text")] for at in range(1, 6)]
    source = read(write("a.pdf", pdf(*pages)))
    assert all(page[0][2] in source.text for page in pages)


def test_pages_and_headings_can_be_cited(vysol, write):
    pages = [[(72, 740, "Ferries", 20), *body("one")], [], [(72, 740, "Fares", 14), *body("three")]]
    path = write("a.pdf", pdf(*pages))
    source = read(path)
    assert [(span.level, source.text[span.start : span.end].split()[0]) for span in spans(source, "page")] == [
        (1, "Ferries"),
        (3, "Fares"),
    ]
    rows = vysol("split", path, "--chunk-size", 400, "--json").rows
    assert [row["context"] for row in rows] == ["Ferries", "Ferries > Fares"]


def test_the_outline_names_headings_that_type_size_does_not(write):
    def page(title, level):
        def draw(canvas):
            canvas.bookmarkPage(title)
            canvas.addOutlineEntry(title, title, level)
            canvas.drawString(72, 700, f"1.{level} {title}")
            canvas.drawString(72, 686, "Some text follows.")

        return draw

    source = read(write("a.pdf", pdf(page("Ferries", 0), page("Fares", 1))))
    assert [(span.level, span.label, source.text[span.start : span.end]) for span in spans(source, "heading")] == [
        (1, "Ferries", "1.0 Ferries"),
        (2, "Fares", "1.1 Fares"),
    ]


def test_a_word_divided_at_a_line_s_end_is_spelled_as_elsewhere_in_the_document(write):
    lines = ["The harbour is well-kept. The har-", "bour wall is also well-", "kept this year."]
    source = read(write("a.pdf", pdf([(72, 700 - 12 * row, text) for row, text in enumerate(lines)])))
    assert " ".join(source.text.split()) == "The harbour is well-kept. The harbour wall is also well-kept this year."


def test_pages_in_which_nothing_is_legible_are_named(write):
    notices = []
    source = read(write("a.pdf", pdf(body("one"), scan, scan, body("four"), scan)), notices, ocr=False)
    assert ["Pages 2-3, 5 of 5 gave no text" in notice for notice in notices] == [True]
    assert source.omitted == {"page_without_text": 3}


def test_without_ocr_a_scan_is_refused_even_with_a_scanner_s_stamp(write):
    def stamped(canvas):
        scan(canvas)
        canvas.drawString(72, 20, f"Scanned with an app, sheet {canvas.getPageNumber()}")

    assert [refusal(write("a.pdf", pdf(page, page)), ocr=False).code for page in (scan, stamped)] == [
        "scanned_file"
    ] * 2


def test_a_password_is_refused_but_mere_permissions_are_not(write):
    assert refusal(write("a.pdf", pdf(body("one"), encrypt="secret"))).code == "encrypted_file"
    assert "one line" in read(write("a.pdf", pdf(body("one"), encrypt=StandardEncryption("", "owner")))).text


@pytest.mark.parametrize("share", [0.02, 0.5, 0.97])
def test_a_file_cut_short_is_damaged_and_not_a_shorter_book(write, share):
    data = pdf(body("one"), body("two"))
    assert refusal(write("a.pdf", data[: int(len(data) * share)])).code == "damaged_file"


PLACES = st.tuples(st.integers(20, 500), st.integers(20, 770), st.sampled_from([6, 10, 10, 18]), st.integers(1, 6))


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(st.lists(st.lists(PLACES, min_size=1, max_size=25), min_size=1, max_size=2))
def test_words_placed_anywhere_come_out_once_and_on_their_page(tmp_path_factory, layout):
    pages = [
        [
            (x, y, " ".join(f"p{page}n{at}w{word}x" for word in range(count)), size)
            for at, (x, y, size, count) in enumerate(dict.fromkeys(places))
        ]
        for page, places in enumerate(layout)
    ]
    path = tmp_path_factory.getbasetemp() / "placed.pdf"
    path.write_bytes(pdf(*pages))
    source = read(path)
    found = [source.text[span.start : span.end] for span in spans(source, "page")]
    assert "".join(found) == source.text
    for text, page in zip(found, pages, strict=True):
        assert sorted(re.findall(r"p\d+n\d+w\dx", text)) == sorted(" ".join(texts(page)).split())


def flowed(markup):
    buffer = io.BytesIO()
    SimpleDocTemplate(buffer).build([Paragraph(markup)])
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("It holds 4 × 10<super>6</super> cells, 10<super>-7</super>m", "It holds 4 × 10^6 cells, 10^(-7)m"),
        ("Some H<sub>2</sub>O on the 3<super>rd</super> day", "Some H₂O on the 3rd day"),
        ("<super>1</super>A note", "^1 A note"),
        ("Now <strike>ninety pounds</strike>, or <u>forty</u>", "Now ~~ninety pounds~~, or forty"),
        ("Add 25 <font face='Symbol'>μ</font>g", "Add 25 µg"),
    ],
    ids=range(5),
)
def test_what_type_says_is_spelled_out(write, markup, text):
    assert read(write("a.pdf", flowed(markup))).text.replace("μ", "µ") == text + "\n"


def test_a_rule_that_only_passes_behind_a_word_strikes_nothing(write):
    def chart(canvas):
        canvas.line(50, 703, 500, 703)
        canvas.drawString(200, 700, "Target")

    assert read(write("a.pdf", pdf(chart))).text == "Target\n"


@pytest.mark.parametrize(("beside", "words"), [("x =", ["x", "=", "12/34"]), ("", ["12", "34"])])
def test_a_bar_makes_a_fraction_only_in_a_line_of_text(write, beside, words):
    def draw(canvas):
        canvas.drawString(80, 700, beside)
        canvas.drawString(100, 707, "12")
        canvas.line(100, 703, 113.5, 703)
        canvas.drawString(100, 691, "34")

    assert read(write("a.pdf", pdf(draw))).text.split() == words


def test_an_accent_drawn_apart_joins_its_letter(write):
    parts = [(72, 700, "Gr"), (84, 700, "¨"), (83.1, 700, "unwald and"), (141.7, 702.5, "´"), (140, 700, "Emile `a`")]
    assert read(write("a.pdf", pdf(parts))).text.split() == ["Grünwald", "and", "Émile", "`a`"]


def test_a_form_s_values_stand_beside_their_labels(write):
    def form(canvas):
        for y, label in ((700, "Name of the boat:"), (670, "Port where it lies")):
            canvas.drawString(72, y, label)
        for y, label in ((640, "Insured"), (610, "For hire")):
            canvas.drawString(90, y, label)
            canvas.acroForm.checkbox(name=label, x=72, y=y - 2, size=12, checked=label == "Insured")
        canvas.acroForm.textfield(name="boat", value="Grey Petrel", x=200, y=695, height=18)
        canvas.acroForm.choice(name="port", value="b", options=[("Ayr", "a"), ("Bute", "b")], x=200, y=665, height=18)

    text = " ".join(read(write("a.pdf", pdf(form))).text.split())
    assert text == "Name of the boat: Grey Petrel Port where it lies Bute [x] Insured [ ] For hire"


def with_letters(*lines):
    """A page whose font draws, for each of its codes, the letters of one glyph. Lines are given as they are seen."""
    glyphs = sorted({glyph for _, _, line in lines for glyph in line})
    codes = {glyph: f"<{at:02x}>" for at, glyph in enumerate(glyphs, 65)}
    mapped = " ".join(f"{codes[glyph]} <{glyph.encode('utf-16-be').hex()}>" for glyph in glyphs)
    drawn = " ".join(f"BT /F 10 Tf {x} {y} Td [{''.join(map(codes.get, line))}] TJ ET" for x, y, line in lines)
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R/Resources<</Font<</F 5 0 R>>>>>>",
        f"<<>>stream\n{drawn}\nendstream",
        "<</Type/Font/Subtype/Type1/BaseFont/Courier/ToUnicode 6 0 R>>",
        f"<<>>stream\nbegincmap {len(glyphs)} beginbfchar {mapped} endbfchar endcmap\nendstream",
    ]
    body = "".join(f"{at} 0 obj {each} endobj\n" for at, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer <</Root 1 0 R>>\n%%EOF"


def test_arabic_is_read_as_it_is_spoken(write):
    seen = [*"PDF 12.5 ", "م", "لا", "س", "ل", "ا"]
    assert read(write("a.pdf", with_letters((72, 700, [*"ملف"[::-1], " ", *seen])))).text == "السلام PDF 12.5 ملف\n"


def test_hebrew_columns_are_read_from_the_right(write):
    right, left = ([f"{word} אחת שתיים שלוש {end}" for end in "אבגד"] for word in ("ימין", "שמאל"))
    lines = [(x, 700 - 12 * at, side[at][::-1]) for at in range(4) for x, side in ((72, left), (320, right))]
    assert read(write("a.pdf", with_letters(*lines))).text.split() == " ".join(right + left).split()


@pytest.mark.parametrize("size", [10, 14])
def test_columns_flow_around_a_pull_quote(write, size):
    def column(name, x, narrow_x):
        wide, narrow = f"{name} line runs on with many more words than do the", f"{name} line is cut short by"
        rows = [(narrow_x, narrow) if 4 <= row < 9 else (x, wide) for row in range(12)]
        return [(at, 700 - 12 * row, text + "." * (row == 11)) for row, (at, text) in enumerate(rows)]

    left, right = column("left", 72, 72), column("right", 320, 410)
    quote = [
        (240, 644 - 16 * row, text, size)
        for row, text in enumerate(["We could see it from the", "harbour on the first night"])
    ]
    text = read(write("a.pdf", pdf(left[:6] + quote + left[6:] + right))).text
    assert text.split() == " ".join(texts(left + right + quote)).split()


def test_a_scanned_page_and_a_picture_are_read_in_their_places_and_marked(write):
    def scanned(canvas):
        canvas.setPageSize((612, 150))
        canvas.drawImage(ImageReader(printed("Keys are kept in the cider house", size=(612, 150))), 0, 0)

    def illustrated(canvas):
        canvas.setPageSize((612, 792))
        canvas.drawString(72, 700, "Above it.")
        canvas.drawString(72, 500, "Below it.")
        canvas.drawImage(ImageReader(printed("No dogs past this gate")), 72, 550, 320, 100)

    source = read(write("a.pdf", pdf([(72, 700, "Typed words.")], scanned, illustrated)), notices := [])
    assert [source.text[span.start : span.end].split() for span in spans(source, "page")] == [
        ["Typed", "words."],
        ["[OCR]", "Keys", "are", "kept", "in", "the", "cider", "house"],
        ["Above", "it.", "[OCR]", "No", "dogs", "past", "this", "gate", "Below", "it."],
    ]
    assert (notices, source.omitted) == (["Page 2 of 3 came from OCR."], {"ocr": 2})


def test_typed_words_on_a_background_are_not_replaced_by_ocr(write):
    def slide(canvas):
        canvas.setPageSize((612, 100))
        canvas.drawImage(ImageReader(Image.new("L", (8, 8), 240)), 0, 0, 612, 100)
        canvas.drawString(72, 50, "Results for the year")

    assert read(write("a.pdf", pdf(slide))).text == "Results for the year\n"

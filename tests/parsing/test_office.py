"""Slides, OpenDocument and RTF."""

import pptx
import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from tests.documents import read, refusal, saved, zipped

_SPACES = {"office": "office", "text": "text", "style": "style", "table": "table", "draw": "drawing", "form": "form"}


def opendocument(kind, body, styles=""):
    spaces = " ".join(
        f'xmlns:{short}="urn:oasis:names:tc:opendocument:xmlns:{long}:1.0"' for short, long in _SPACES.items()
    )
    content = (
        f"<office:document-content {spaces}><office:automatic-styles>{styles}</office:automatic-styles>"
        f"<office:body><office:{kind}>{body}</office:{kind}></office:body></office:document-content>"
    )
    return {"mimetype": f"application/vnd.oasis.opendocument.{kind}", "content.xml": content}


def style(name, properties):
    return f'<style:style style:name="{name}" style:family="text"><style:text-properties {properties}/></style:style>'


def deck():
    slides = pptx.Presentation()
    for title in ("Bees", "Plans"):
        slide = slides.slides.add_slide(slides.slide_layouts[1])
        slide.shapes.title.text = title
        slide.notes_slide.notes_text_frame.text = f"Say more on {title}."
    line = slides.slides[0].placeholders[1].text_frame.paragraphs[0]
    for text, properties in (("10", {}), ("4", {"baseline": "30000"}), (" in ", {}), ("May", {"strike": "sngStrike"})):
        run = line.add_run()
        run.text = text
        run.font._element.attrib.update(properties)
    return slides


def test_each_slide_is_a_page_with_its_notes(write):
    source = read(write("a.pptx", saved(deck())))
    assert [(span.level, source.text[span.start : span.end]) for span in source.spans] == [
        (1, "## Bees\n\n- 10^4 in ~~May~~\n\nSay more on Bees.\n\n"),
        (2, "## Plans\n\nSay more on Plans.\n"),
    ]


def test_a_slide_s_groups_tables_and_charts_are_read(write):
    slides, data = deck(), CategoryChartData()
    shapes = slides.slides[1].shapes
    shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text_frame.text = "Grouped"
    table = shapes.add_table(2, 2, 0, 0, 99, 99).table
    for at, text in enumerate("abcd"):
        table.cell(*divmod(at, 2)).text = text
    data.categories = ["June"]
    data.add_series("Hives", [12])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 99, 99, data)
    text = read(write("a.pptx", saved(slides))).text
    assert [
        part for part in ("Grouped", "| a | b |\n| --- | --- |\n| c | d |", "| June | 12 |") if part not in text
    ] == []


def test_a_damaged_slide_is_damage_and_not_a_shorter_deck(write):
    slides = deck()
    part = slides.slides[1].part
    part.__class__ = type("Cut", (type(part),), {"blob": part.blob[:-40]})
    assert refusal(write("a.pptx", saved(slides))).code == "damaged_file"


def test_an_opendocument_text_keeps_what_its_type_says_and_what_is_in_its_shapes(write):
    styles = style("up", 'style:text-position="super 58%"') + style("down", 'style:text-position="-33% 58%"')
    styles += style("gone", 'style:text-line-through-style="solid"') + style("greek", 'style:font-name="Symbol"')
    line = "10<S up>6</S> CO<S down>2</S> <S gone>old</S> 5 <S greek>m</S>g"
    for name in ("up", "down", "gone", "greek"):
        line = line.replace(f"<S {name}>", f'<text:span text:style-name="{name}">').replace("</S>", "</text:span>")
    body = (
        '<office:forms><form:checkbox form:id="c" form:current-state="checked"/></office:forms>'
        f'<text:h text:outline-level="2">Minutes</text:h><text:p>{line}'
        "<office:annotation><text:p>Check this</text:p></office:annotation></text:p>"
        "<draw:custom-shape><text:p>In a shape</text:p></draw:custom-shape>"
        '<text:p><draw:control draw:control="c"/> Paid</text:p>'
    )
    assert read(write("a.odt", zipped(opendocument("text", body, styles)))).text == (
        "## Minutes\n\n10^6 CO₂ ~~old~~ 5 μg\n\nComment: Check this\n\nIn a shape\n\n[x] Paid\n"
    )


def test_an_opendocument_spreadsheet_keeps_its_filtered_rows_its_signs_and_its_comments(write):
    def row(*cells, more=""):
        filled = "".join(f"<table:table-cell><text:p>{cell}</text:p></table:table-cell>" for cell in cells)
        return f"<table:table-row {more}>{filled}</table:table-row>"

    red = "<table:table-cell office:value='-4'><office:annotation><text:p>Lost</text:p></office:annotation><text:p>4"
    rows = row("Crop", "Kg") + row("Kale", "4", more='table:visibility="filter"')
    rows = rows.replace("<table:table-cell><text:p>4", red)
    parts = opendocument("spreadsheet", f'<table:table table:name="Beds">{rows}</table:table>')
    assert (
        read(write("a.ods", zipped(parts))).text
        == "# Beds\n\n| Crop | Kg |\n| --- | --- |\n| Kale | -4 |\n\nComment: Lost\n"
    )


def test_a_manifest_that_leaves_its_prefix_to_a_dtd_is_no_damage(write):
    parts = opendocument("text", "<text:p>Words</text:p>") | {"META-INF/manifest.xml": "<manifest:manifest/>"}
    assert read(write("a.ott", zipped(parts))).text == "Words\n"


def test_an_opendocument_with_a_password_is_refused(write):
    parts = {"mimetype": "x", "content.xml": "noise", "META-INF/manifest.xml": "<m><encryption-data/></m>"}
    assert refusal(write("a.odt", zipped(parts))).code == "encrypted_file"


@pytest.mark.parametrize(
    ("body", "text"),
    [
        (r"caf\'e9 \u8364? 4", "café € 4"),
        (r"10{\super 6} H\sub 2\nosupersub O 2{\up6 {\b 1}6}", "10^6 H₂O 2^16"),
        (r"{\strike old} new", "~~old~~ new"),
        (r"25 {\f1 m}g {\f1\'b3} 1", "25 μg ≥ 1"),
        (r'5 {\field{\*\fldinst SYMBOL 109 \\f "Symbol" \\s 12}{\fldrslt\f1}}m', "5 μm"),
        (r"{\field{\*\fldinst FORMCHECKBOX {\*\formfield{\fftype1\ffres1}}}{\fldrslt}} Paid", "[x] Paid"),
        (r"{\header\pard Draft\par}Text{\super\chftn}{\footnote\pard\plain Note}", "Draft\n\nText[^1]\n\n[^1]: Note"),
        (r"{\stylesheet{\s2\b heading 2;}}\pard\s2 Fares", "## Fares"),
        ("Zoë 猫 🐝", "Zoë 猫 🐝"),
    ],
    ids=range(9),
)
def test_rtf_keeps_what_its_type_says(write, body, text):
    fonts = r"{\fonttbl{\f0\fswiss Arial;}{\f1\fcharset2{\*\panose 0505}Symbol;}}"
    assert read(write("a.rtf", rf"{{\rtf1\ansi{fonts}{body}\par}}")).text == text + "\n"


def test_a_bullet_that_is_a_box_stays_in_opendocument(write):
    bullet = '<text:list-level-style-bullet text:level="1" text:bullet-char="☑"/>'
    body = '<text:list text:style-name="L"><text:list-item><text:p>Oars</text:p></text:list-item></text:list>'
    parts = opendocument("text", body, f'<text:list-style style:name="L">{bullet}</text:list-style>')
    assert read(write("a.odt", zipped(parts))).text == "- ☑ Oars\n"

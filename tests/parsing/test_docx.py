import io

import docx
import pytest

from tests.documents import docx_parts, printed, read, saved, zipped


def run(text, properties=""):
    return f"<w:r><w:rPr>{properties}</w:rPr><w:t>{text}</w:t></w:r>"


def paragraph(text, properties=""):
    return f"<w:p><w:pPr>{properties}</w:pPr>{run(text)}</w:p>"


@pytest.fixture
def word(write):
    return lambda body, **parts: read(write("a.docx", zipped(docx_parts(body, **parts))))


def test_a_document_from_word_s_template_keeps_its_structure(tmp_path):
    document = docx.Document()
    document.core_properties.title = "Minutes"
    document.sections[0].header.paragraphs[0].text = "Harbour Board"
    document.add_heading("Ferries", 2)
    document.add_paragraph("First", "List Number")
    document.add_paragraph("Second", "List Number")
    document.add_paragraph("Aside", "List Bullet")
    table = document.add_table(2, 3)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Route"
    for (row, column), text in {(0, 2): "Fare", (1, 0): "North", (1, 2): "5"}.items():
        table.cell(row, column).text = text
    document.add_paragraph("# not a heading")
    document.save(tmp_path / "a.DOCX")
    source = read(tmp_path / "a.DOCX")
    assert source.text == (
        "Harbour Board\n\n## Ferries\n\n1. First\n2. Second\n\n- Aside\n\n"
        "| Route |  | Fare |\n| --- | --- | --- |\n| North |  | 5 |\n\n\\# not a heading\n"
    )
    assert source.grouping.session == "Minutes"


def test_content_controls_text_boxes_and_notes_come_once_and_in_order(word):
    box = f"<w:pict><w:txbxContent>{paragraph('Boxed')}</w:txbxContent></w:pict>"
    body = (
        f"<w:sdt><w:sdtContent>{paragraph('Controlled')}</w:sdtContent></w:sdt>"
        f"<w:p>{run('Cited')}<w:r><w:footnoteReference w:id='2'/><w:endnoteReference w:id='2'/></w:r></w:p>"
        f"<w:p>{run('An')}<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        f"</mc:AlternateContent></w:r>{run('chor')}</w:p>{paragraph('Last')}"
    )
    source = word(
        body,
        footnotes=f"<w:footnote w:id='2'>{paragraph('Foot')}</w:footnote>",
        endnotes=f"<w:endnote w:id='2'>{paragraph('End')}</w:endnote>",
    )
    assert source.text == "Controlled\n\nCited[^1][^e1]\n\n[^1]: Foot\n\n[^e1]: End\n\nAnchor\n\nBoxed\n\nLast\n"


def test_tracked_changes_are_read_as_accepted_and_a_field_as_its_result(word):
    source = word(
        f"<w:p><w:del><w:r><w:delText>old</w:delText></w:r></w:del><w:ins>{run('new')}</w:ins>"
        f"<w:r><w:instrText>PAGEREF x</w:instrText><w:tab/></w:r>{run('7')}</w:p>"
    )
    assert (source.text, source.omitted) == ("new 7\n", {"tracked_deletion": 1})


def test_a_heading_is_known_by_its_style_s_name_and_gets_its_number(word):
    styles = (
        "<w:style w:styleId='berschrift2'><w:name w:val='heading 2'/></w:style>"
        "<w:style w:styleId='Own'><w:basedOn w:val='berschrift2'/>"
        "<w:pPr><w:numPr><w:numId w:val='1'/></w:numPr></w:pPr></w:style>"
    )
    numbering = (
        "<w:abstractNum w:abstractNumId='0'><w:lvl w:ilvl='0'><w:start w:val='4'/><w:numFmt w:val='upperRoman'/>"
        "<w:lvlText w:val='Part %1'/></w:lvl></w:abstractNum><w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>"
    )
    body = "".join(paragraph(text, "<w:pStyle w:val='Own'/>") for text in ("Ebb", "Flow"))
    assert word(body, styles=styles, numbering=numbering).text == "## Part IV Ebb\n\n## Part V Flow\n"


def test_a_fraction_does_not_read_as_one_number(word):
    half = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
    assert word(f"<w:p><m:oMath>{half}</m:oMath></w:p>").text == "$\\frac{1}{2}$\n"


def test_an_embedded_page_keeps_its_headings(write):
    parts = docx_parts("<w:altChunk r:id='aFChunk'/>", aFChunk="")
    rels = "word/_rels/document.xml.rels"
    parts |= {rels: parts[rels].replace("aFChunk.xml", "page.html"), "word/page.html": "<h1>Title</h1><p>Text"}
    assert read(write("a.docx", zipped(parts))).text == "# Title\n\nText\n"


def test_a_style_or_a_note_that_refers_to_itself_ends(word):
    cite = "<w:r><w:footnoteReference w:id='1'/></w:r>"
    source = word(
        f"<w:p><w:pPr><w:pStyle w:val='A'/></w:pPr>{run('Text')}{cite}</w:p>",
        styles="<w:style w:styleId='A'><w:basedOn w:val='A'/></w:style>",
        footnotes=f"<w:footnote w:id='1'><w:p>{run('Note')}{cite}</w:p></w:footnote>",
    )
    assert source.text == "Text[^1]\n\n[^1]: Note\n"


RAISED, LOWERED = (f"<w:vertAlign w:val='{kind}script'/>" for kind in ("super", "sub"))


def field(data, instruction):
    begin = f"<w:r><w:fldChar w:fldCharType='begin'><w:ffData>{data}</w:ffData></w:fldChar></w:r>"
    return f"{begin}<w:r><w:instrText>{instruction}</w:instrText></w:r><w:r><w:fldChar w:fldCharType='end'/></w:r>"


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (run("4 × 10") + run("1", RAISED) + run("2", RAISED + "<w:b/>") + run(" cells"), "4 × 10^12 cells"),
        (run("10") + run("-7", "<w:rStyle w:val='Own'/>") + run("m"), "10^(-7)m"),
        (run("H") + run("2", LOWERED) + run("O, 3") + run("rd", RAISED), "H₂O, 3rd"),
        (run("10") + run("3", "<w:position w:val='8'/>"), "10^3"),
        (run("25 ") + "<w:r><w:sym w:font='Symbol' w:char='F06D'/><w:t>g</w:t></w:r>", "25 μg"),
        (run("5 k") + run("W", "<w:rFonts w:ascii='Symbol'/>"), "5 kΩ"),
        (run("5 ") + field("", 'SYMBOL 177 \\f "Symbol" \\s 12') + run(" 1"), "5 ± 1"),
        ("<w:r><w:sym w:font='Wingdings' w:char='F0FE'/><w:sym w:font='Wingdings' w:char='F0A8'/></w:r>", "☑☐"),
        (run("£90 ", "<w:dstrike/>") + run("£40", "<w:strike w:val='0'/>"), "~~£90~~ £40"),
        (field("<w:checkBox><w:default w:val='0'/><w:checked/></w:checkBox>", "FORMCHECKBOX") + run(" A"), "[x] A"),
        (field("<w:checkBox><w:default w:val='1'/><w:checked w:val='0'/></w:checkBox>", "FORMCHECKBOX"), "[ ]"),
        (
            field("<w:ddList><w:result w:val='1'/><w:listEntry w:val='No'/><w:listEntry w:val='Yes'/></w:ddList>", ""),
            "Yes",
        ),
        (run("10") + "<w:r><w:noBreakHyphen/></w:r>" + run("12"), "10-12"),
        (f"<w:r><w:ruby><w:rt>{run('ねこ')}</w:rt><w:rubyBase>{run('猫')}</w:rubyBase></w:ruby></w:r>", "猫"),
        ("<m:oMath><m:rad><m:deg/><m:e><m:r><m:t>49</m:t></m:r></m:e></m:rad></m:oMath>", "$\\sqrt{49}$"),
    ],
    ids=range(15),
)
def test_what_type_says_is_spelled_out(word, runs, text):
    styles = f"<w:style w:styleId='Up'><w:rPr>{RAISED}</w:rPr></w:style>"
    styles += "<w:style w:styleId='Own'><w:basedOn w:val='Up'/></w:style>"
    assert word(f"<w:p>{runs}</w:p>", styles=styles).text == text + "\n"


def test_a_drop_capital_joins_its_word(word):
    assert word(paragraph("M", "<w:framePr w:dropCap='drop'/>") + paragraph("arlow")).text == "Marlow\n"


def test_items_have_the_numbers_that_word_draws(word):
    def item(number, level=0):
        return paragraph("x", f"<w:numPr><w:ilvl w:val='{level}'/><w:numId w:val='{number}'/></w:numPr>")

    levels = "".join(
        f"<w:lvl w:ilvl='{at}'><w:start w:val='1'/><w:numFmt w:val='{kind}'/><w:lvlText w:val='{label}'/></w:lvl>"
        for at, (kind, label) in enumerate([("decimal", "%1."), ("lowerLetter", "%1(%2)")])
    )
    again = "<w:lvlOverride w:ilvl='0'><w:startOverride w:val='7'/></w:lvlOverride>"
    numbering = f"<w:abstractNum w:abstractNumId='0'>{levels}</w:abstractNum>" + "".join(
        f"<w:num w:numId='{number}'><w:abstractNumId w:val='0'/>{own}</w:num>"
        for number, own in ((1, ""), (2, ""), (3, again))
    )
    text = word(item(1) + item(1, 1) + paragraph("x") + item(2) + item(1) + item(3) + item(1), numbering=numbering).text
    assert text.replace("x", "").split() == ["1.", "1(a)", "2.", "3.", "7.", "8."]


@pytest.mark.parametrize(
    ("kind", "label", "text"), [("decimalZero", "Section 1.%1", "Section 1.01 x"), ("bullet", "☑", "☑ x")]
)
def test_a_label_keeps_its_zero_and_its_tick(word, kind, label, text):
    level = f"<w:lvl w:ilvl='0'><w:start w:val='1'/><w:numFmt w:val='{kind}'/><w:lvlText w:val='{label}'/></w:lvl>"
    numbering = f"<w:abstractNum w:abstractNumId='0'>{level}</w:abstractNum>"
    numbering += "<w:num w:numId='1'><w:abstractNumId w:val='0'/></w:num>"
    assert word(paragraph("x", "<w:numPr><w:numId w:val='1'/></w:numPr>"), numbering=numbering).text == text + "\n"


def test_a_paragraph_that_the_converter_passes_over_is_put_back_in_its_place(word):
    body = f"{paragraph('One')}<w:unknown>{paragraph('Two')}</w:unknown>{paragraph('Three')}"
    assert word(body).text == "One\n\nTwo\n\nThree\n"


def test_rows_in_content_controls_stay_and_deleted_ones_go(word):
    def row(*cells, properties=""):
        return f"<w:tr><w:trPr>{properties}</w:trPr>{''.join(f'<w:tc>{paragraph(c)}</w:tc>' for c in cells)}</w:tr>"

    rows = f"{row('a', 'b')}<w:sdt><w:sdtContent>{row('c', 'd')}</w:sdtContent></w:sdt>"
    source = word(f"<w:tbl>{rows}{row('e', 'f', properties='<w:del/>')}</w:tbl>")
    assert source.text == "| a | b |\n| --- | --- |\n| c | d |\n"


def test_a_comment_follows_its_paragraph(word):
    body = f"<w:p>{run('Claim')}<w:r><w:commentReference w:id='4'/></w:r></w:p>{paragraph('Next')}"
    source = word(body, comments=f"<w:comment w:id='4'>{paragraph('Doubtful')}</w:comment>")
    assert source.text == "Claim\n\n[^c1]: Doubtful\n\nNext\n"


def test_a_picture_gives_its_description_its_words_and_its_caption(write):
    document = docx.Document()
    shape = document.add_picture(io.BytesIO(saved(printed("The gate is locked at dusk"), "PNG")))
    shape._inline.docPr.set("descr", "A [small] sign")
    document.add_paragraph("The north gate", "Caption")
    source = read(write("a.docx", saved(document)))
    assert source.text == "![A (small) sign]()\n\n[OCR]\nThe gate is locked at dusk\n\n![The north gate]()\n"
    assert source.omitted == {"ocr": 1}


def test_a_paragraph_s_style_may_set_it_in_symbol(write):
    document = docx.Document()
    document.styles.add_style("Greek", docx.enum.style.WD_STYLE_TYPE.PARAGRAPH).font.name = "Symbol"
    document.add_paragraph("25 m", "Greek").add_run("g").font.name = "Arial"
    assert read(write("a.docx", saved(document))).text == "25 μg\n"

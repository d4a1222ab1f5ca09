import docx
import pytest

from tests.documents import docx_parts, read, zipped


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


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
        "Harbour Board\n\n## Ferries\n\n1. First\n2. Second\n- Aside\n\n"
        "| Route |  | Fare |\n| --- | --- | --- |\n| North |  | 5 |\n\n\\# not a heading\n"
    )
    assert source.grouping.session == "Minutes"


def test_content_controls_text_boxes_and_notes_come_once_and_in_order(word):
    box = f"<w:txbxContent>{paragraph('Boxed')}</w:txbxContent>"
    body = (
        f"<w:sdt><w:sdtContent>{paragraph('Controlled')}</w:sdtContent></w:sdt>"
        f"<w:p>{run('Cited')}<w:r><w:footnoteReference w:id='2'/><w:endnoteReference w:id='2'/></w:r></w:p>"
        f"<w:p>{run('Anchor')}<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        f"</mc:AlternateContent></w:r></w:p>{paragraph('Last')}"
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
    assert (source.text, source.omitted) == ("new\t7\n", {"tracked_deletion": 1})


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
    assert word(f"<w:p><m:oMath>{half}</m:oMath></w:p>").text == "1/2\n"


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

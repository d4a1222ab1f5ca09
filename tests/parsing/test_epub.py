from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import epub_parts, printed, read, refusal, saved, zipped

PAGES = {f"{name}.xhtml": f"<h1>{name}</h1><p>Text of {name}.</p>" for name in "abcd"}


@settings(derandomize=True, deadline=None, database=None, max_examples=20)
@given(st.permutations(list(PAGES)))
def test_the_spine_gives_the_order(tmp_path_factory, spine):
    path = tmp_path_factory.getbasetemp() / "order.epub"
    path.write_bytes(zipped(epub_parts(PAGES, spine)))
    source = read(path)
    assert source.text == "\n".join(f"# {name[0]}\n\nText of {name[0]}.\n" for name in spine)
    assert (source.source_type, source.grouping.session) == ("epub", "A Book")


def test_navigation_is_left_out_and_counted(write):
    pages = {
        "toc.xhtml": "<h1>Contents</h1><p><a href='a.xhtml'>The first chapter</a></p>",
        "a.xhtml": "<nav><a href='toc.xhtml'>Up</a></nav><p>One <span epub:type='pagebreak' role='doc-pagebreak'>7"
        "</span>two.</p>",
    }
    source = read(write("a.epub", zipped(epub_parts(pages, guide='<reference type="toc" href="toc.xhtml"/>'))))
    assert (source.text, source.omitted) == ("One two.\n", {"navigation": 3})


def test_a_paragraph_that_the_contents_name_is_a_heading(write):
    manifest = '<item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>'
    parts = epub_parts({"a.xhtml": "<p class='big'>THE STORM</p><p>Rain.</p>"}, manifest=manifest)
    parts["OPS/toc.ncx"] = "<ncx><navPoint><text>The Storm</text><content src='a.xhtml#top'/></navPoint></ncx>"
    assert read(write("a.epub", zipped(parts))).text == "# THE STORM\n\nRain.\n"


def test_a_part_is_found_whatever_its_case_or_escaping(write):
    parts = epub_parts({"Caf%C3%A9%201.xhtml": "<p>Found&nbsp;it.</p>"})
    parts["ops/cafe\u0301 1.xhtml"] = parts.pop("OPS/Caf%C3%A9%201.xhtml")
    assert read(write("a.epub", zipped(parts))).text == "Found\xa0it.\n"


def test_drm_is_refused_but_an_obfuscated_font_is_not(write):
    def book(locked):
        listed = f'<encryption><CipherReference URI="OPS/{locked}"/></encryption>'
        return write("a.epub", zipped(epub_parts(PAGES) | {"META-INF/encryption.xml": listed}))

    assert refusal(book("b.xhtml")).code == "encrypted_file"
    assert "Text of b." in read(book("font.otf")).text


def test_a_missing_chapter_is_damage_and_not_a_shorter_book(write):
    parts = epub_parts(PAGES)
    del parts["OPS/c.xhtml"]
    assert refusal(write("a.epub", zipped(parts))).code == "damaged_file"


def test_a_book_of_pictures_with_no_words_is_refused(write):
    assert refusal(write("a.epub", zipped(epub_parts({"a.xhtml": "<img src='1.png'/>"})))).code == "scanned_file"


def test_a_scanned_page_is_read_in_its_place(write):
    parts = epub_parts({"a.xhtml": "<p>Before</p><p><img src='1.png'/></p><p>After</p>"})
    parts["OPS/1.png"] = saved(printed("The tide turns at noon"), "PNG")
    assert read(write("a.epub", zipped(parts))).text == "Before\n\n[OCR]\nThe tide turns at noon\n\nAfter\n"


def test_the_book_s_style_sheet_raises_and_strikes(write):
    body = "<link rel='stylesheet' href='s/a.css'/><p>10<span class='a'>8</span> <span class='b'>old</span></p>"
    sheet = (
        "@charset 'utf-8'; /* .b { } */ .a { vertical-align: super } i:hover::x, .b { text-decoration: line-through }"
    )
    assert (
        read(write("a.epub", zipped(epub_parts({"a.xhtml": body}) | {"OPS/s/a.css": sheet}))).text == "10^8 ~~old~~\n"
    )

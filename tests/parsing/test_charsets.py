import codecs
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.documents import read, refusal
from vysol_assets.errors import VysolError
from vysol_assets.parsing import charsets

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)

ENGLISH = "The ferry left at dawn, and nobody on the quay could say when it would be back.\n"
TYPESET = "“It’s late,” she said. “We’ll walk, and I don’t want to hear of the ferry’s return.”\n"
JAPANESE = "朝の船は港を出て、誰もいつ戻るのか知らなかった。私たちは歩いて帰ることにした。\n"
RUSSIAN = "Паром ушёл на рассвете, и никто на пристани не знал, когда он вернётся.\n"
POLISH = "Prom odpłynął o świcie i nikt na nabrzeżu nie wiedział, kiedy wróci. Poszliśmy więc pieszo.\n"
CZECH = "Přívoz odplul za úsvitu a nikdo na nábřeží nevěděl, kdy se vrátí. Šli jsme tedy pěšky až domů.\n"
GREEK = "Το πλοίο έφυγε την αυγή και κανείς στο λιμάνι δεν ήξερε πότε θα γυρίσει.\n"
LEGACY = [
    ("cp1252", "café\n"),
    ("latin-1", "Die Fähre legte früh ab, und für die Rückkehr gab es keine Gewähr.\n"),
    ("shift_jis", JAPANESE),
    ("shift_jis", JAPANESE + "一時〜二時、−5度。\n"),
    ("cp932", JAPANESE + "①から③まで。\n"),
    ("euc_jp", JAPANESE),
    ("iso2022_jp", JAPANESE),
    ("gb18030", "渡船在天亮时离开了码头，没有人知道它什么时候回来。\n"),
    ("big5", "渡船在天亮時離開了碼頭，沒有人知道它什麼時候回來。\n"),
    ("euc_kr", "배는 새벽에 떠났고, 언제 돌아올지 아무도 알지 못했다.\n"),
    *((name, RUSSIAN) for name in ("cp1251", "koi8-r", "cp866", "iso8859-5")),
    ("cp1250", CZECH),
    ("cp1253", GREEK),
    ("cp1255", "המעבורת יצאה עם שחר ואף אחד לא ידע מתי היא תחזור אל הנמל.\n"),
    ("cp1256", "غادرت السفينة عند الفجر ولم يعرف أحد في الميناء متى ستعود.\n"),
    ("cp1252", TYPESET),
]
DOUBTFUL = [
    ("cp1252", "Zoë paid £5 for a “crème brûlée” — naïve, perhaps…\n"),
    ("cp1254", "Vapur şafakta kalktı ve iskelede kimse ne zaman döneceğini bilmiyordu.\n"),
    *((name, text) for name in ("cp1250", "iso8859-2") for text in (POLISH, CZECH)),
    *((name, TYPESET) for name in ("mac-roman", "gb18030", "shift_jis")),
]
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


def decode(data, encoding):
    return charsets.decode(data, encoding).text


@pytest.mark.parametrize(("encoding", "text"), LEGACY, ids=[name for name, _ in LEGACY])
def test_a_legacy_encoding_gives_the_clean_text_short_long_or_far_into_the_file(encoding, text):
    for whole in (text, text * 500, ENGLISH * 2000 + text * 5):
        assert decode(whole.replace("\n", "\r\n").encode(encoding), None) == whole


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_needs_no_byte_order_mark(encoding, mark):
    for text in ("Hello there\n", ENGLISH, JAPANESE.replace("。", "。\n") * 300, RUSSIAN, GREEK, "A rare 𠮷 and a 😀."):
        assert decode((mark + text).encode(encoding), None) == text


@seeded
@given(st.text(st.characters(codec="utf-8", exclude_characters="\r\ufeff\0"), min_size=1), st.sampled_from(UNICODE))
def test_any_marked_text_comes_back_with_any_line_ends(text, encoding):
    for end in ("\n", "\r\n", "\r"):
        assert decode(("\ufeff" + text.replace("\n", end)).encode(encoding), None) == text


@seeded
@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"], exclude_characters="\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode(), None) == text


@seeded
@given(st.sampled_from(LEGACY + DOUBTFUL), st.integers(0, 40), st.integers(40, 90))
def test_a_piece_of_a_sentence_is_read_right_or_refused(case, start, length):
    encoding, text = case
    piece = (text * 30)[start : start + length]
    try:
        assert decode(piece.encode(encoding), None) == piece
    except VysolError as error:
        assert error.code == "ambiguous_encoding"
        assert decode(piece.encode(encoding), encoding) == piece


@seeded
@given(st.binary(max_size=80))
def test_any_bytes_give_text_or_a_refusal(data):
    try:
        assert "\r" not in decode(data, None)
    except VysolError as error:
        assert error.code in ("binary_file", "ambiguous_encoding", "wrong_encoding")


@pytest.mark.parametrize(("encoding", "text"), [("euc_jp", "東京\n"), ("gb18030", "北京\n"), ("big5", "MIF 文件\n")])
def test_real_ambiguity_is_refused_and_naming_the_encoding_settles_it(vysol, write, encoding, text):
    path = write("short.txt", text.encode(encoding))
    assert "--encoding" in vysol("split", path, status=2).err
    assert vysol("split", path, "--encoding", encoding, "--json").row["text"] == text


@pytest.mark.parametrize("name", ["Kovač", "Petrović", "Dvořák", "Wałęsa", "Čapek"])
@pytest.mark.parametrize("around", ["", "Die Fähre legte früh ab.\n" * 99, ENGLISH * 99, TYPESET * 99], ids=len)
def test_one_foreign_name_is_too_little_to_go_by_in_a_file_of_any_length(write, name, around):
    path = write("a.txt", f"{around}{name}\n{around}".encode("cp1250"))
    error = refusal(path)
    assert error.code == "ambiguous_encoding" and "--encoding" in error.explain() and "from line" in error.detail
    assert name in read(path, encoding="cp1250").text


@pytest.mark.parametrize("line", ["Zoë paid £5 for a “crème brûlée” — naïve, perhaps…", "A piñata, at 20°C."])
def test_loanwords_and_signs_leave_western_prose_in_no_doubt(line):
    text = f"{TYPESET}{ENGLISH * 20}{line}\n"
    assert decode(text.encode("cp1252"), None) == text


@pytest.mark.parametrize("text", ["Hi\n", JAPANESE * 9])
def test_unmarked_utf16_with_few_signs_of_it_is_refused_until_it_is_named(write, text):
    path = write("a.txt", text.encode("utf-16-le"))
    assert "--encoding" in refusal(path).explain()
    assert read(path, encoding="utf-16-le").text == text


@pytest.mark.parametrize("text", ["Mr Kovač took the ferry.\0\n", "Mr Kovač took the ferry\0\n"])
def test_a_stray_nul_does_not_make_utf8_pass_for_utf16(text):
    assert decode(text.encode(), None) == text


def test_a_guess_is_reported_and_a_certainty_is_not(write):
    notices = []
    read(write("a.txt", RUSSIAN), notices)
    read(write("b.txt", RUSSIAN.encode("koi8-r")), notices, encoding="koi8-r")
    assert notices == []
    read(write("c.txt", RUSSIAN.encode("koi8-r")), notices)
    assert ["read as koi8-r" in notice for notice in notices] == [True]


def test_a_named_encoding_does_not_garble_the_unicode_files_of_its_batch():
    for data in (RUSSIAN.encode(), RUSSIAN.encode("utf-16"), RUSSIAN.encode("utf-16-be")):
        assert decode(data, "cp1251") == RUSSIAN


@pytest.mark.parametrize(
    "data",
    [(RUSSIAN * 3).encode()[:-3], (TYPESET * 3).encode() + b"caf\xe9\n", codecs.BOM_UTF8 + b"caf\xe9\n"],
    ids=["cut", "mixed", "marked"],
)
def test_damaged_utf8_is_refused_and_not_read_as_a_code_page(write, data):
    error = refusal(write("a.txt", data))
    assert error.code == "wrong_encoding"
    assert "on line" in error.detail


@pytest.mark.parametrize("name", ["klingon", "base64", "rot13"])
def test_a_name_that_is_no_text_encoding_is_a_bad_setting(write, name):
    assert refusal(write("a.txt", "text"), encoding=name).code == "bad_setting"


def test_utf8_loads_no_detector_and_no_other_format(write):
    script = (
        "import sys; from pathlib import Path; from vysol_assets.attempt.parser import parse_file;"
        "from vysol_assets.settings.world import ParseSettings;"
        "path = Path(sys.argv[1]); list(parse_file(path, path, ParseSettings(), print));"
        "print(*{'chardet', 'lxml', 'pypdfium2', 'selectolax'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script, write("a.md", TYPESET)], capture_output=True, check=True)
    assert done.stdout.strip() == b""


def test_a_han_name_in_english_text_is_not_read_as_western_symbols(write):
    assert (
        refusal(write("a.txt", f"{ENGLISH}It was bound for 北京 that day.".encode("gb18030"))).code
        == "ambiguous_encoding"
    )

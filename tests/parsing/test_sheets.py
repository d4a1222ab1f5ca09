import datetime

import openpyxl
import pytest
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.comments import Comment
from openpyxl.styles import Font

from tests.documents import read, saved

TABLE = "| Item | Price |\n| --- | --- |\n| Käse | 3,80 |\n| Brot | 1,25 |\n"


def workbook(*rows):
    book = openpyxl.Workbook()
    book.active.title = "Beds"
    for row in rows:
        book.active.append(row)
    return book


def test_a_cell_reads_as_the_sheet_shows_it(write):
    raised = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    book = workbook(list("abcdef"), [datetime.date(2026, 3, 4), 0.15, 7, "=B2*2", raised, 90])
    sheet = book.active
    sheet["B2"].number_format, sheet["C2"].number_format, sheet["F2"].number_format = "0%", "000", "0.00"
    sheet["F2"].font, sheet["A2"].comment = Font(strike=True), Comment("A guess", "Bram")
    assert read(write("a.xlsx", saved(book))).text.endswith(
        "| 2026-03-04 | 15% | 007 | =B2*2 | 10^6 | ~~90.00~~ |\n\nComment on A2: A guess\n"
    )


@pytest.mark.parametrize(("form", "shown"), [("0;[Red]0", "-5"), ("0;[Red]-0", "-5"), ("0;[Red](0)", "(5)")])
def test_a_number_below_zero_does_not_lose_its_sign_with_its_colour(write, form, shown):
    book = workbook(["Item", "Sum"], ["Tar", -5])
    book.active["B2"].number_format = form
    assert read(write("a.xlsx", saved(book))).text.endswith(f"| Tar | {shown} |\n")


def test_hidden_rows_and_sheets_are_read_under_their_names(write):
    book = workbook(["Crop", "Kg"], ["Kale", 4])
    book.active.row_dimensions[2].hidden = True
    book.create_sheet("Empty", 0)
    book.create_sheet("Old").append(["Note"])
    book["Old"].sheet_state = "hidden"
    text = read(write("a.xlsx", saved(book))).text
    assert text == "# Beds\n\n| Crop | Kg |\n| --- | --- |\n| Kale | 4 |\n\n# Old\n\n| Note |\n| --- |\n"


def test_every_chunk_of_a_long_sheet_has_its_own_table_s_header(vysol, write):
    first, second = ([[f"{name} {n}", n, n] for n in range(60)] for name in ("Crop", "Tool"))
    book = workbook(
        ["Harvest"], [], ["Crop", "Kg", "Bed"], *first[:30], [], *first[30:], [], ["Tool", "Age", "Shed"], *second
    )
    rows = vysol("split", write("a.xlsx", saved(book)), "--chunk-size", 300, "--json").rows
    for kind, header in (("| Crop 4", "| Crop | Kg | Bed |"), ("| Tool 4", "| Tool | Age | Shed |")):
        holding = [row for row in rows if kind in row["text"]]
        assert len(holding) > 1 and all(header in row["context"] + row["text"] for row in holding)


@pytest.mark.parametrize(
    "content",
    [
        "Item;Price\r\nKäse;3,80\r\nBrot;1,25\r\n".encode("cp1252"),
        '\ufeffItem,Price\nKäse,"3,80"\n\nBrot, "1,25"\n,\n',
        "Item\tPrice\nKäse\t3,80\nBrot\t1,25".encode("utf-16"),
        "sep=;\nItem;Price;\nKäse;3,80;\nBrot;1,25;",
    ],
    ids=range(4),
)
def test_a_csv_file_gives_one_table_however_it_was_saved(write, content):
    assert read(write("a.csv", content)).text == TABLE


def test_a_title_above_the_header_is_no_header(write):
    source = read(write("a.csv", "Prices, in May\n\nItem;Price\nKäse;3,80\nBrot;1,25\n"))
    assert source.text == f"Prices, in May\n\n{TABLE}"


def test_a_header_of_two_rows_is_one(write):
    source = read(write("a.csv", ",2025,,2026,\nCrop,Sown,Kg,Sown,Kg\nKale,1,2,3,4\n"))
    assert source.text.startswith("| Crop | 2025 Sown | 2025 Kg | 2026 Sown | 2026 Kg |\n")


def test_one_column_of_decimal_commas_stays_one(write):
    assert read(write("a.csv", "Price\n3,80\n1,25\n")).text == "| Price |\n| --- |\n| 3,80 |\n| 1,25 |\n"


@pytest.mark.parametrize("delimiter", ",\t")
def test_quotes_that_enclose_no_cell_stay_and_swallow_no_row(write, delimiter):
    rows = ["said/n", '"Hello" she said/1', '"Open/2', "plain/3", '"5"" nail,\nbent"/"4"', '""/']
    assert read(write("a.csv", "\n".join(rows).replace("/", delimiter))).text.splitlines()[2:] == [
        *('| "Hello" she said | 1 |', '| "Open | 2 |', "| plain | 3 |", '| 5" nail, bent | 4 |')
    ]


def test_a_hidden_cell_and_the_comment_of_an_empty_sheet_are_read(write):
    book = workbook(["Crop", "Kg"], ["Kale", 4])
    book.active["B2"].number_format = ";;;"
    book.create_sheet("Later")["A1"].comment = Comment("Sow in May", "Bram")
    assert read(write("a.xlsx", saved(book))).text.endswith("| Kale | 4 |\n\n# Later\n\nComment on A1: Sow in May\n")

from datetime import UTC, date, datetime

import pytest

from vysol_assets.extractors.document import Section
from vysol_assets.index.citations import Locator
from vysol_assets.index.passages import LONGEST, cut_passages
from vysol_assets.records import Chunk, ParsedSource, Span
from vysol_assets.settings.world import SplitterChoice
from vysol_assets.splitting import split_source
from vysol_assets.splitting.dates import moment_of, periods

MAY_8 = datetime(2023, 5, 8, 13, 56, tzinfo=UTC)


def cut(text, layout="prose", spans=(), size=4000):
    settings = SplitterChoice(chunk_size=size).with_defaults()
    split = split_source(ParsedSource(text, "text", layout, spans=tuple(spans)), settings, "k")
    return list(cut_passages(split.chunks, [*spans, *split.headings]))


def messages(*said):
    spans, text = [], ""
    for speaker, words in said:
        spans.append(Span("message", len(text), len(text := f"{text}{speaker}: {words}\n\n"), speaker))
    return cut(text, "messages", spans)


@pytest.mark.parametrize(
    "line",
    ["{}: {}", "**{}:** {}", "**{}**: {}", "- {}: {}", "[D1:3] {}: {}", "D1:3 {}: {}", "{} (laughing): {}", "{}：{}"],
)
@pytest.mark.parametrize("gap", ["\n", "\n\n", "\r\n"])
def test_each_labelled_line_is_a_turn(line, gap):
    turns = [("Ann", "Hello."), ("Bo Li", "Note: hi."), ("Ann", "Tea?"), ("Bo Li", "Yes.")]
    passages = cut(gap.join(line.format(*turn) for turn in turns))
    assert [passage.speaker for passage in passages] == [speaker for speaker, _ in turns]
    assert all(passage.text.endswith(words) for passage, (_, words) in zip(passages, turns, strict=True))


@pytest.mark.parametrize(
    ("layout", "heading"),
    [
        ("markdown", "## Session 1 (1:56 pm on 8 May, 2023)"),
        ("markdown", "## Session 1\n\n*May 8th, 2023, 1:56 PM*"),
        ("prose", "Session 1: 1:56 pm on 8 May, 2023"),
        ("prose", "=== 2023-05-08 13:56 ==="),
        ("prose", "DATE: 1:56 pm on 8 May, 2023"),
    ],
)
def test_turns_take_the_date_above_them_across_chunks(layout, heading):
    text = f"{heading}\n\n" + "Ann: We met on 3 June 2019.\nBob: So we did, by the old harbour.\n" * 20
    turns = [passage for passage in cut(text, layout, size=300) if passage.text.startswith(("Ann", "Bob"))]
    assert len(turns) == 40
    assert {(turn.speaker, turn.time) for turn in turns} == {("Ann", MAY_8), ("Bob", MAY_8)}


def test_a_time_stamp_dates_its_turn_and_is_not_returned():
    passages = cut("[2023-05-08 13:56] Ann: One.\n[2023-05-08 13:56] Bob: Two.\n" * 2)
    assert (passages[1].text, passages[1].time) == ("Bob: Two.", MAY_8)


def test_a_turn_keeps_its_further_lines():
    assert cut("Ann: One.\nAnd more.\nBob: Two.\nAnn: Three.\nBob: Four.\n")[0].text == "Ann: One.\nAnd more."


def test_fields_and_notes_are_no_conversation():
    assert {passage.speaker for passage in cut("Title: Emma\nAuthor: Austen\nLanguage: English\n")} == {""}
    assert {passage.speaker for passage in cut("Note: one.\n\nNote: two.\n\nNote: three.\n")} == {""}


def test_names_written_under_a_chats_roles_are_the_speakers():
    passages = messages(*[("User", "Ann: Hello."), ("Assistant", "Bob: Hi.")] * 3)
    assert [(passage.speaker, passage.text) for passage in passages[:2]] == [
        ("Ann", "Ann: Hello."),
        ("Bob", "Bob: Hi."),
    ]


@pytest.mark.parametrize("dating", ["[1:56 pm on 8 May, 2023] ", "Session 1, 2023-05-08 13:56\n"])
def test_a_date_that_opens_a_message_dates_those_after_it(dating):
    passages = messages(("User", f"{dating}Ann: Hello."), ("Assistant", "Bob: Hi."), *[("User", "Ann: Tea?")] * 2)
    assert [(passage.speaker, passage.time) for passage in passages[:2]] == [("Ann", MAY_8), ("Bob", MAY_8)]


def test_a_long_turn_is_cut_after_sentences_and_keeps_its_speaker():
    passages = messages(("Assistant", "The tide came in over the long grey sands. " * 60))
    assert len(passages) > 3
    assert all(p.speaker == "Assistant" and p.text.endswith("sands.") and len(p.text) <= LONGEST for p in passages)


def test_headings_stay_with_their_text_and_name_its_section():
    passages = cut("# Ships\n\n## Sails\n\nCanvas.\n\n## Oars\n\nAsh.\n", "markdown")
    assert [(passage.text, passage.section) for passage in passages] == [
        ("# Ships\n\n## Sails\n\nCanvas.", "Ships > Sails"),
        ("## Oars\n\nAsh.", "Ships > Oars"),
    ]


def test_a_place_has_its_page_and_no_later_heading():
    pages = [Span("page", 0, 50, level=1), Span("page", 50, 99, level=2)]
    locator = Locator(pages, [Section(10, 60, 1, "", "One", "One"), Section(60, 99, 1, "", "Two", "Two")])
    assert [locator.at(offset)[:2] for offset in (0, 10, 59, 60)] == [("", 1), ("One", 1), ("One", 2), ("Two", 2)]


@pytest.mark.parametrize(
    ("text", "first", "last"),
    [
        ("on 13 October, 2023?", "2023-10-13", "2023-10-13"),
        ("before Oct. 3rd 2023", "2023-10-03", "2023-10-03"),
        ("in February 2024", "2024-02-01", "2024-02-29"),
        ("in May 2023", "2023-05-01", "2023-05-31"),
        ("the winter of 2022", "2022-12-01", "2023-02-28"),
        ("during 2021", "2021-01-01", "2021-12-31"),
        ("2023年5月8日に", "2023-05-08", "2023-05-08"),
    ],
)
def test_dates_are_read_as_people_write_them(text, first, last):
    assert [period[:2] for period in periods(text)] == [(date.fromisoformat(first), date.fromisoformat(last))]


@pytest.mark.parametrize("text", ["31 February 2023 o'clock", "all 3 may go", "2023-13-01", "marching 12 miles"])
def test_what_is_no_day_dates_nothing(text):
    assert moment_of(text) is None
    assert all(period.first != period.last for period in periods(text))


@pytest.mark.parametrize(
    "heading",
    [
        "Postmortem of 3 March 2021",
        "Postmortem: 3 March 2021",
        "Outage (2021-03-03, 14:02 UTC)",
        "3 March 2021: what went wrong",
        "Plans for Wednesday, 3 March 2021",
        "2021-03-03 to 2021-03-09",
        "2021年3月3日の障害",
    ],
)
def test_a_heading_about_a_date_dates_nothing(heading):
    assert {passage.time for passage in cut(f"# {heading}\n\nThe pump failed.\n", "markdown")} == {None}
    below = cut(f"# 8 May 2023, 13:56\n\n## {heading}\n\nThe pump failed.\n", "markdown")
    assert {passage.time for passage in below} == {MAY_8}


@pytest.mark.parametrize(
    "heading",
    [
        "2023-05-08",
        "Monday, the 8th of May 2023",
        "**May 8, 2023** at 2 pm",
        "2023/05/08 (Mon) 13:56",
        "2023-05-08T13:56:00.5Z",
        "8 May 2023, 13:56 CEST",
        "Day 3 - 8 May 2023",
        "[1.2.0] - 2023-05-08",
        "2023年5月8日（月）",
    ],
)
def test_a_heading_that_is_a_date_dates_its_text(heading):
    assert cut(f"# {heading}\n\nThe pump failed.\n", "markdown")[0].time.date() == MAY_8.date()


@pytest.mark.parametrize(
    "line",
    ["Bob: 3 March 2021", "Deadline: 3 March 2021", "the outage of 3 March 2021", "- 3 March 2021: launch"],
)
def test_a_date_that_is_spoken_of_does_not_date_the_turns_after_it(line):
    talk = "Ann: One.\nBob: Two.\n" * 2
    assert {passage.time for passage in cut(f"8 May 2023, 13:56\n\n{talk}{line}\n{talk}")} == {MAY_8}
    assert {passage.time for passage in messages(("User", f"{line}\nWhy?"), ("Assistant", "Rust."))} == {None}


def test_a_conversations_title_may_stand_beside_its_date():
    talk = "Ann: One.\nBob: Two.\n" * 2
    assert cut(f"Call with Bob - 8 May 2023, 13:56\n{talk}")[-1].time == MAY_8
    assert cut(f"# Postmortem of 3 March 2021\n\n{talk}", "markdown")[-1].time is None


@pytest.mark.parametrize(
    "entry",
    [
        "## {0}(path)\n\nDoes I/O on a file.\n\nArgs: the path.\n\nReturns: a handle.\n\nNote: you must close it.\n\n",
        "## {0}\nParameters: path\nReturns: a handle\n",
        "{0}(path)\nParameters: path\nReturns: a handle\n",
        "Option: --{0}\nDefault: off\n\n",
        "Name: {0}\nEntrada: la ruta\nSalida: nada\n",
    ],
)
def test_a_manuals_fields_are_no_speakers(entry):
    page = "".join(map(entry.format, ("open", "read", "seek", "sync")))
    assert {passage.speaker for passage in cut(page, "markdown")} == {""}
    assert {passage.speaker for passage in messages(("Assistant", f"Here it is.\n\n{page}"))} == {"Assistant"}


@pytest.mark.parametrize(
    ("exchange", "speakers"),
    [
        ("Ann: And how did\nthat go?\n\nBob: Badly.\n\nThe boat sank.\n\n", {"Ann", "Bob"}),
        ("Ann: I rowed.\nBob: Far.\nCy: Too far.\n", {"Ann", "Bob", "Cy"}),
        ("User: Go on.\n\nAssistant: Yes.\n\nThe boat sank.\n\n", {"User", "Assistant"}),
    ],
)
def test_long_answers_and_a_fixed_round_are_still_a_conversation(exchange, speakers):
    assert {passage.speaker for passage in cut(exchange * 3)} == speakers


def test_a_term_goes_with_its_definition_unless_an_index_has_them_apart():
    text = "".join(f"{name} (0x0b):\n\n: {'It is an integer value. ' * 9}\n\n" for name in ("first", "second"))
    assert [passage.text[:6] for passage in cut(text)] == ["first ", "second"]
    chunks = [Chunk(1, "k", 0, len(text), text, "", "", None)]
    held = [0, text.rindex(": It")]
    assert [passage.start for passage in cut_passages(chunks, [], held=held)] == held

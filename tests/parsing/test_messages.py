"""Email, captions and notebooks."""

import json
from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from tests.documents import pdf, read, read_all


def message(plain, html=None):
    mail = EmailMessage()
    mail["From"], mail["Subject"], mail["Date"] = "Zoë <z@example.org>", "Frühjahr", "Sat, 14 Mar 2026 18:05:00 +0100"
    mail.set_content(plain, charset="latin-1", cte="quoted-printable")
    if html:
        mail.add_alternative(html, subtype="html")
    return mail


def test_an_email_gives_its_headers_its_time_and_one_body(write):
    source = read(write("a.eml", message("Café: 9 4", "<p>Café: <s>9</s> 4").as_bytes()))
    assert source.text == (
        "# Frühjahr\n\nFrom: Zoë <z@example.org>\nDate: Sat, 14 Mar 2026 18:05:00 +0100\n\nCafé: ~~9~~ 4\n"
    )
    assert (source.reference_time, source.grouping.session) == (datetime(2026, 3, 14, 17, 5, tzinfo=UTC), "Frühjahr")


def test_a_rich_body_that_is_only_a_stub_yields_to_the_plain_one(write):
    plain = "The swap is in the café behind the station."
    assert read(write("a.eml", message(plain, "<p>View online").as_bytes())).text.endswith(plain + "\n")


def test_attachments_are_sources_and_a_bad_one_does_not_lose_the_email(write):
    mail = message("See these.")
    for name, content in (("locked.pdf", pdf([], encrypt="x")), ("rota.pdf", pdf([(72, 700, "Bram digs")]))):
        mail.add_attachment(content, "application", "pdf", filename=name)
    mail.add_attachment(message("Forwarded words."))
    body, rota, forwarded = read_all(write("a.eml", mail.as_bytes()), notices := [])
    assert "Attachment: locked.pdf\nAttachment: rota.pdf" in body.text and "Forwarded" not in body.text
    assert (rota.text, rota.position, rota.grouping.session) == ("Bram digs\n", 1, "rota.pdf")
    assert forwarded.text.endswith("Forwarded words.\n")
    assert [notice.startswith("locked.pdf") and "encrypted_file" in notice for notice in notices] == [True]


@pytest.mark.parametrize(
    ("name", "content", "text"),
    [
        (
            "a.srt",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n{\\an8}<i>It was in</i>\r\n1984\r\n\r\n"
            "2\r\n00:00:02,000 --> 00:00:03,000\r\nthat x < 3.\r\n\r\n3\r\n00:00:09,000 --> 00:00:10,000\r\n42\r\n",
            "It was in 1984 that x < 3.\n\n42\n",
        ),
        (
            "a.vtt",
            "WEBVTT\n\nNOTE aside\n\nfirst\n00:01.000 --> 00:02.000 align:start\n<v.loud Odile>Bricks &amp;</v>\n\n"
            "NOTE more\n\nb-2\n00:02.000 --> 00:03.000\n<v Odile>mortar.\n<v Bram>Yes.\n\n"
            "00:03.000 --> 00:04.000\nA bell.\n",
            "Odile: Bricks & mortar.\n\nBram: Yes.\n\nA bell.\n",
        ),
        (
            "rolling.vtt",
            "WEBVTT\n\n00:01.000 --> 00:02.000\n \nthe<00:01.500><c> weir</c>\n\n"
            "00:02.000 --> 00:02.010\nthe weir\n \n\n"
            "00:02.010 --> 00:03.000\nthe weir\nheld<00:02.500><c> firm</c>\n",
            "the weir held firm\n",
        ),
    ],
    ids=range(3),
)
def test_captions_give_their_words_once_under_their_speakers(write, name, content, text):
    assert read(write(name, content.encode())).text == text


def test_a_notebook_gives_its_prose_its_code_and_what_that_printed(write):
    outputs = [
        {"output_type": "stream", "text": ["10%\r100%\n", "\x1b[1m83 mm\x1b[0m\n"]},
        {"data": {"image/png": "iVBOR", "text/plain": "<Figure size 640x480 with 1 Axes>"}},
        {"data": {"text/html": "<table><tr><th>a<th>b<tr><td>1<td>2</table>", "text/plain": "a b"}},
        {"ename": "KeyError", "evalue": "'rain'", "traceback": ["noise"]},
    ]
    cells = [{"cell_type": "markdown", "source": ["# Rain\n", "By week."]}]
    cells += [{"cell_type": "code", "source": "# total\nprint(t)", "outputs": outputs}]
    source = read(write("a.ipynb", json.dumps({"cells": cells, "metadata": {"language_info": {"name": "python"}}})))
    assert source.text == (
        "# Rain\nBy week.\n\n```python\n# total\nprint(t)\n```\n\n```output\n100%\n83 mm\n```\n\n"
        "| a | b |\n| --- | --- |\n| 1 | 2 |\n\n```output\nKeyError: 'rain'\n```\n"
    )
    assert source.omitted == {"picture": 1}


def test_an_attachment_is_read_in_the_encoding_that_the_email_states(write):
    mail = message("See this.")
    mail.add_attachment("αβ 5", charset="iso-8859-7", filename="a.txt")
    assert read_all(write("a.eml", mail.as_bytes()), [])[1].text == "αβ 5\n"


def test_captions_without_numbers_keep_a_line_that_is_one(write):
    content = "00:00:01,000 --> 00:00:02,000\nIt was\n1984\n00:00:02,000 --> 00:00:03,000\nthen.\n"
    assert read(write("a.srt", content)).text == "It was 1984 then.\n"


def test_a_notebook_keeps_the_json_that_it_shows(write):
    shown = {"application/json": {"kg": 4}, "text/plain": "<IPython.core.display.JSON object>"}
    cell = {"cell_type": "code", "source": "crop", "outputs": [{"data": shown}]}
    assert '{"kg": 4}' in read(write("a.ipynb", json.dumps({"cells": [cell]}))).text

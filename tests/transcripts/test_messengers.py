"""Slack, Telegram and WhatsApp."""

import json
import zipfile

import pytest

from tests.pipeline import commit, forget, stage, texts
from vysol_assets.errors import VysolError

SLACK = {
    "users.json": [{"id": "U1", "name": "ada", "profile": {"real_name": "Ada L"}}, {"id": "U2", "name": "bo"}],
    "channels.json": [{"id": "C1", "name": "tea"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
    "integration_logs.json": [{"change_type": "added"}],
    "D1/2026-03-01.json": [{"type": "message", "user": "U2", "ts": "1772355600.1", "text": "Psst"}],
    "tea/2026-03-01.json": [
        {"type": "message", "ts": "1772355600.1"} | fields
        for fields in (
            {"user": "U2", "subtype": "channel_join", "text": "<@U2> has joined the channel"},
            {"user": "U1", "text": "<!here> <@U2>, &lt;b&gt; &amp;amp; <#C1> <https://a.example/?a&amp;b|the list>"},
            {
                "user": "U9",
                "user_profile": {"real_name": "Guest"},
                "text": "Hi",
                "attachments": [{"from_url": "x", "text": "ad"}],
            },
            {"subtype": "bot_message", "username": "CI", "text": "", "attachments": [{"title": "Build failed"}]},
        )
    ],
}


def test_a_slack_export_reads_the_same_packed_and_unpacked(catalog, write, parse, tmp_path):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        for name, content in SLACK.items():
            archive.write(write(name, json.dumps(content, indent=4)), f"Team export/{name}")
    direct, channel = parse(tmp_path / "export.zip").sources
    assert channel.text.replace("[2026-03-01T09:00:00Z] ", "").split("\n\n") == [
        "Ada L: @here @bo, <b> &amp; #tea the list (https://a.example/?a&b)",
        *("Guest: Hi", "CI: Build failed", ""),
    ]
    assert (channel.session.key, channel.grouping.session) == ("session:slack:C1:2026-03-01", "#tea")
    assert direct.grouping.session == "Ada L, bo"
    assert parse(tmp_path / "files/tea/2026-03-01.json").source.text == channel.text
    commit(catalog, stage(catalog, tmp_path / "files", tmp_path / "export.zip"))
    assert list(texts(catalog).values()) == [direct.text, channel.text]


def test_telegram_joins_styled_pieces_in_a_chat_or_a_whole_account(read):
    pieces = ["At ", {"type": "strikethrough", "text": "5"}, {"type": "bold", "text": " 6"}]
    messages = [
        {"type": "message", "date": "2026-03-01T10:00:00", "date_unixtime": "1772355600", "from": "Ada"} | fields
        for fields in (
            {"type": "service", "text": ""},
            {"text": pieces, "text_entities": pieces, "photo": "photos/1.jpg"},
            {"text": [{"type": "text_link", "text": "Map", "href": "https://a.example"}], "forwarded_from": "Bo"},
            {"text": "", "from": None, "poll": {"question": "Tea?", "answers": [{"text": "Yes"}]}},
        )
    ]
    chat = {"name": "Club", "type": "private_group", "id": 7, "messages": messages}
    for export in (chat, {"about": "", "chats": {"list": [chat, chat | {"id": 8, "messages": []}]}}):
        parsed = read(export, "result.json")
        assert parsed.said == [
            "Ada: At ~~5~~ 6",
            "Ada: Forwarded from Bo: Map (https://a.example)",
            "Deleted Account: Poll: Tea?\n- Yes",
        ]
        assert parsed.source.text.startswith("[2026-03-01T09:00:00Z]")
        assert (parsed.source.session.key, parsed.source.omitted) == ("session:telegram:7", {"notice": 1, "media": 1})
    assert read(b"\xff\xd8\xff", "photos/1.jpg").sources == []


@pytest.mark.parametrize(
    "stamp",
    [
        *("14/03/2026, 18:05 - ", "3/14/26, 6:05\u202fPM - ", "14.03.26, 18:05 - ", "14/3/26 6:05 p.\xa0m. - "),
        *("[14/03/2026, 18:05:00] ", "\u200e[3/14/26, 6:05:00 PM] ", "[14.3.2026 klo 18.05.00] "),
        *("2026-03-14, 18:05 - ", "2026/3/14 下午6:05 - ", "14-03-2026 18:05 - ", "١٤\u200f/٣\u200f/٢٠٢٦، ٦:٠٥ م - "),
    ],
)
def test_whatsapp_is_read_as_each_region_writes_it(read, stamp):
    entries = [
        "Messages and calls are end-to-end encrypted.",
        'Ada changed the subject from "Tea" to "Tea: hot"',
        "~\u202fAda: Note: two\n\nlines <This message was edited>",
        "Bo: <Media omitted>",
        "Bo: This message was deleted",
        "\u202a+44 7700 900123\u202c: IMG-20260314-WA0001.jpg (file attached)\nThe <b> view",
    ]
    content = "".join(f"{stamp}{entry}\n" for entry in entries)
    for saved in (content, content.replace("\n", "\r\n").encode("utf-16")):
        source = read(saved, "WhatsApp Chat with Tea Club (2).txt").source
        assert source.text == (
            "[2026-03-14T18:05:00Z] Ada: Note: two\n\nlines\n\n[2026-03-14T18:05:00Z] +44 7700 900123: The <b> view\n\n"
        )
        assert (source.grouping.session, source.omitted) == ("Tea Club", {"notice": 3, "media": 2})


def test_a_line_with_a_damaged_stamp_is_not_lost_with_the_notice_before_it(read):
    content = "14/03/2026, 18:02 - Ada left\n4:05 - Bo: Wait\n 14/03/2026,\xa018:06\xa0-\xa0Cy:\xa0Bye\n"
    assert read(content, "_chat.txt").said == ["WhatsApp: Ada left\n4:05 - Bo: Wait", "Cy: Bye"]


def test_a_packed_chat_is_read_without_its_pictures(parse, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "WhatsApp Chat - Tea Club.zip", "w") as archive:
        archive.writestr("_chat.txt", "[14/03/2026, 18:05:00] Ada: Hi\r\n")
        archive.writestr("00000002-PHOTO-2026-03-14-18-06-00.jpg", b"\xff\xd8\xff")
    parsed = parse(path)
    assert (parsed.said, parsed.source.grouping.session, len(parsed.notices)) == (["Ada: Hi"], "Tea Club", 1)


def test_an_iphone_s_notices_have_a_sender(read):
    entries = [
        "Club: \u200eAda created this group",
        "Ada: Look \u200e<attached: 1-PHOTO.jpg>",
        "Bo: \u200eimage omitted",
    ]
    assert read("".join(f"[14/03/2026, 18:05:00] {entry}\r\n" for entry in entries), "_chat.txt").said == ["Ada: Look"]


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["01/02/26", "03/02/26"], None, None),
        (["01/02/26", "03/02/26"], "dmy", "2026-02-01"),
        (["01/02/26", "03/02/26"], "mdy", "2026-01-02"),
        (["01/02/26", "13/02/26"], "mdy", "2026-02-01"),
        (["12/01/26", "01/02/26"], None, "2026-01-12"),
        (["02/02/26"], None, "2026-02-02"),
    ],
)
def test_the_order_of_dates_is_shown_by_the_chat_or_asked_for(read, dates, order, first):
    content = "".join(f"{date}, 09:00 - Ada: Hi\n" for date in dates)
    if first:
        assert read(content, "_chat.txt", date_order=order).source.text.startswith(f"[{first}")
    else:
        with pytest.raises(VysolError, match=r"ambiguous_dates.*--date-order"):
            read(content, "_chat.txt")


@pytest.mark.parametrize(
    ("stamp", "entries", "kind"),
    [
        ("14/03/2026, 18:05 - ", ["Ada: Hi", "Bo: Hello"], "whatsapp"),
        ("14/03/2026, 18:05 - ", ["INFO: started", "ERROR: stopped"], "text"),
        ("14/03/2026, 18:05 - ", ["Ada: Hi", "Bo: Hello", "Fed the hens"], "text"),
        ("[2026-03-14 18:05:00] ", ["Ada: Hi", "Bo: Hello"], "text"),
    ],
)
def test_under_another_name_a_log_or_a_diary_stays_text(read, stamp, entries, kind):
    assert read("".join(f"{stamp}{entry}\n" for entry in entries), "saved.txt").source.source_type == kind


def exported(write, app, days, folder="."):
    """A chat with a message on each of these days of March. A capital is an edit."""
    numbered = [(ord(day.lower()) - ord("a") + 13, day) for day in days]
    if app == "whatsapp":
        return write(f"{folder}/_chat.txt", "".join(f"{n}/03/2026, 09:00 - Ada: {day}\n" for n, day in numbered))
    said = [{"type": "message", "date": f"2026-03-{n}T09:00:00", "from": "Ada", "text": day} for n, day in numbered]
    return write(f"{folder}/result.json", json.dumps({"type": "personal_chat", "id": 7, "messages": said}))


def days_held(catalog):
    return sorted("".join(message[-1] for message in text.split("\n\n")[:-1]) for text in texts(catalog).values())


@pytest.mark.parametrize("app", ["telegram", "whatsapp"])
@pytest.mark.parametrize(
    ("exports", "held"),
    [
        ("abc abC aBCd", "aBCd"),
        ("abcd cd cd bc ab", "abcd"),
        ("cd abcde", "abcde"),
        ("abc bcd bcde abc bcdef", "abc bcdef"),
        ("ab ef cd", "ab cd ef"),
    ],
)
def test_an_export_replaces_only_one_whose_period_it_includes(catalog, write, app, exports, held):
    for days in exports.split():
        commit(catalog, stage(catalog, exported(write, app, days)))
    assert days_held(catalog) == held.split()


def test_overlapping_exports_in_one_batch_lose_nothing(catalog, write):
    commit(catalog, stage(catalog, exported(write, "telegram", "cd")))
    commit(catalog, stage(catalog, *(exported(write, "telegram", days, days) for days in ("abcd", "bc", "cdef"))))
    assert days_held(catalog) == ["abcd", "cdef"]


def test_another_order_of_dates_revises_the_chat(catalog, write):
    chat = write("_chat.txt", "01/02/26, 09:00 - Ada: a\n03/02/26, 09:00 - Ada: b\n")
    for order in ("mdy", "dmy"):
        commit(catalog, stage(catalog, chat, parsing_flags={"date_order": order}, parsing={"date_order": order}))
    assert [text[:11] for text in texts(catalog).values()] == ["[2026-02-01"]


@pytest.mark.parametrize("entry", ['Bo "Bobby" Lee: Hi', "Bo „Bobby“: Hi", "Bo «B»: Hi", "Bo: <I omitted the salt>"])
def test_a_nickname_or_words_in_brackets_make_no_notice(read, entry):
    assert read(f"14/03/2026, 18:05 - {entry}\n", "_chat.txt").said == [entry]


@pytest.mark.parametrize("app", ["telegram", "whatsapp"])
def test_a_forgotten_chat_does_not_return_with_a_partial_export(catalog, write, app):
    commit(catalog, stage(catalog, path := exported(write, app, "abc")))
    forget(catalog, path)
    commit(catalog, stage(catalog, exported(write, app, "bcd").parent))
    assert days_held(catalog) == []

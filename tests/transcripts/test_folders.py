"""Whole folders, as the programs leave them."""

import json
import zipfile
from datetime import UTC, datetime

import pytest

from tests.pipeline import commit, stage, texts
from tests.sessions import RULE, at, chatgpt_conversation, claude_code, openclaw, research_cycle, research_report
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.errors import VysolError
from vysol_assets.records import Grouping

ID = "0f8fad5b-d9cb-469f-a165-70867728950e"
FOLDERS = {
    "openclaw": {"s1.jsonl": openclaw(["Hi"]), "s2.jsonl": openclaw([], "s2"), "sessions.json": '{"agent:main": {'},
    "claude-code": {
        f"{ID}.jsonl": claude_code(["Hi"], ID),
        "sessions-index.json": '{"entries": []}',
        f"{ID}/subagents/agent-a1.meta.json": '{"agentType": "Explore"}',
        f"{ID}/tool-results/toolu_1.txt": "Output",
        f"{ID}/custom-title.json": '{"customTitle": "Mine"}',
        f"{ID}/workflows/scripts/count.js": "run()",
        f"{ID}/subagents/workflows/wf_1/journal.jsonl": '{"type": "started"}',
        "yet-to-be-invented.json": '{"half": ',
    },
    "gemini": {
        "chats/session-2026-03-01T09-00-g1.json": json.dumps(
            {"sessionId": "g1", "projectHash": "0", "messages": [{"timestamp": at(0), "type": "user", "content": "Hi"}]}
        ),
        "logs.json": '[{"sessionId": "g1", "messageId": 0, "type": "user", "message": "Hi"}]',
        "checkpoints/a.json": '{"history": []}',
    },
    "chatgpt": {
        "conversations.json": json.dumps([chatgpt_conversation(["Hi"])]),
        "user.json": '{"id": "me"}',
        "message_feedback.json": '[{"conversation_id": "s1", "create_time": 5, "rating": "up"}]',
        "chat.html": "<html><body>Hi</body></html>",
        "dalle-generations/file-1.webp": b"RIFF\0\0",
    },
}


@pytest.mark.parametrize("family", FOLDERS)
def test_companions_give_a_notice_and_do_not_fail_the_attempt(catalog, write, tmp_path, family):
    for name, content in FOLDERS[family].items():
        write(name, content)
    key = stage(catalog, tmp_path / "files")
    commit(catalog, key)
    assert texts(catalog) == {1: "[2026-03-01T09:00:00Z] User: Hi\n\n"}
    assert sum(bool(row.notices) for row in read_manifest(catalog, key)) == len(FOLDERS[family]) - 1


def test_companions_are_passed_over_in_an_archive_too(parse, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in FOLDERS["claude-code"].items():
            archive.writestr(name, content if "half" not in content else "{}")
    assert parse(tmp_path / "a.zip").said == ["User: Hi"]


def test_a_damaged_session_among_others_is_not_passed_over(write, read):
    write(f"{ID}.jsonl", claude_code(["Hi"], ID))
    with pytest.raises(VysolError, match="damaged_file"):
        read("not\njson\n", f"{ID[:-1]}f.jsonl")


@pytest.mark.parametrize("name", ["narrative.txt", "data_raw.txt", "critical_analysis.txt", "chat.html"])
def test_the_same_names_elsewhere_are_documents(read, name):
    assert read("Words of my own.", name).source.layout in ("prose", "markdown")


def test_a_report_is_one_record_without_its_header(tmp_path, parse):
    folder = research_cycle(tmp_path)
    source = parse(folder / "Index_Tuning" / "tool_analyzer.txt").source
    assert source.text == "# Findings\n\nThe deep report of tool_analyzer on Vector_Stores.\n"
    assert (source.layout, len(source.spans), source.research) == ("records", 1, True)
    assert source.grouping == Grouping("", "Vector Stores", "deep", "Tool Analysis")
    assert source.reference_time == datetime(2026, 3, 2, 10, 2, 0, 500000, UTC)
    refinement = parse(folder / "Index_Tuning" / "refinement_distilled.txt").source
    assert (refinement.text, refinement.grouping.phase) == ("In Vector_Stores, recall matters most.\n", "refinement")


@pytest.mark.parametrize("header", ["", f"{RULE}\n", f"Format: structured\r\n{RULE}\r\n\r\n"])
def test_header_lines_are_optional_and_a_rule_in_the_body_is_kept(tmp_path, parse, header):
    report = research_cycle(tmp_path) / "Vector_Stores" / "tool_analyzer.txt"
    report.write_bytes(f"{header}A title\n{RULE}\nBody\n".encode())
    source = parse(report).source
    assert (source.text, source.grouping.phase) == (f"A title\n{RULE}\nBody\n", "initial")
    assert source.reference_time == datetime(2026, 3, 1, 10, 3, 0, 500000, UTC)


def test_where_no_folder_repeats_the_session_s_name_the_earliest_is_initial(write, parse):
    write("Tea/session.json", "{}")
    days = {"Assam": 2, "Origins": 1}
    paths = [write(f"Tea/{e}/tool_analyzer.txt", research_report("x", f"2026-03-0{d}", e)) for e, d in days.items()]
    assert [parse(path).source.grouping.phase for path in paths] == ["deep", "initial"]


def test_the_older_refinement_dialogue_is_read_unless_it_was_distilled(read, write):
    dialogue = {"timestamp": "2026-03-01T09:00", "conversation": [{"user_input": "Why?", "assistant_response": "So."}]}
    parsed = read(dialogue, "Green_Tea/refinement_context.json")
    assert (parsed.said, parsed.source.research) == (["User: Why?", "Assistant: So."], True)
    assert parsed.source.grouping == Grouping("", "Green Tea", "refinement", "Refinement Context")
    write("Green_Tea/Sencha/refinement_distilled.txt", "So.")
    assert read(dialogue, "Green_Tea/refinement_context.json").sources == []

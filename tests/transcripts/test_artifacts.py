"""Claude's artifacts, and ChatGPT's canvas and research reports."""

import json

import pytest

from tests.sessions import chatgpt_conversation, chatgpt_node

NOTICE = "# Fete\n\nThe race starts at three.\n\nTea is free.\n"


def claude(*replies):
    return [{"uuid": "c", "chat_messages": [{"sender": "assistant", "content": blocks} for blocks in replies]}]


def use(tool, **given):
    return {"type": "tool_use", "name": tool, "input": given}


def chatgpt(*nodes):
    conversation = chatgpt_conversation(["Write"])
    conversation["mapping"] |= {f"n{n}": chatgpt_node(n, *node, **more) for n, (*node, more) in enumerate(nodes, 1)}
    return [conversation | {"current_node": f"n{len(nodes)}"}]


def canvas(verb, **given):
    return "assistant", json.dumps(given), {"recipient": f"canmore.{verb}_textdoc"}


def test_an_artifact_stands_in_its_reply_and_a_change_gives_the_lines_that_it_touched(read):
    parsed = read(
        claude(
            ["A draft.", use("artifacts", id="a", title="Fete", command="create", content=NOTICE), "Like it?"],
            [use("artifacts", id="a", command="update", old_str="three", new_str="four")],
            [use("artifacts", id="a", command="update", old_str="Tea is free.", new_str="")],
            [use("artifacts", id="a", command="rewrite", content="No fete.")],
            [use("create_file", path="/mnt/user-data/outputs/menu.html", file_text="Scones")],
            [use("create_file", path="/tmp/make.py", file_text="pass"), use("web_search", content="x")],
            ['<antThinking>Hm</antThinking><antArtifact identifier="b" title="Map">\nNorth\n</antArtifact>'],
        )
    )
    assert [said.removeprefix("Assistant: ") for said in parsed.said] == [
        f'A draft.\n\nDocument "Fete":\n{NOTICE}\nLike it?',
        'Changed in "Fete":\nThe race starts at four.',
        'Removed from "Fete":\nTea is free.',
        'Document "Fete":\nNo fete.',
        'Document "menu.html":\nScones',
        'Document "Map":\nNorth',
    ]
    assert parsed.source.omitted == {"tool_call": 2, "reasoning": 1}


@pytest.mark.parametrize(
    ("pattern", "replacement", "said"),
    [
        (".*", "No fete in C:\\new.", 'Document "Fete":\nNo fete in C:\\new.'),
        (r"at (\w+)\.", r"at half past \1.", 'Changed in "Fete":\nThe race starts at half past three.'),
        ("ree", "REE", 'Changed in "Fete":\nThe race starts at thREE.\nTea is fREE.'),
        ("(unclosed", "Words", 'Changed in "Fete":\nWords'),
        ("(a{9999}){9999}", "Words", 'Changed in "Fete":\nWords'),
    ],
)
def test_a_canvas_and_its_updates_are_text(read, pattern, replacement, said):
    update = canvas("update", updates=[{"pattern": pattern, "replacement": replacement, "multiple": True}])
    parsed = read(chatgpt(canvas("create", name="Fete", content=NOTICE), ("tool", "Created", {}), update))
    assert parsed.said[1:] == [f'Assistant: Document "Fete":\n{NOTICE.strip()}', f"Assistant: {said}"]


def test_a_research_report_is_the_answer_once(read):
    report = {"report_message": {"content": {"content_type": "text", "parts": ["Lay it.\ue200cite\ue202t1\ue201"]}}}
    widgets = [
        ("tool", "", {"metadata": {"chatgpt_sdk": {"widget_state": s}}}) for s in ("{", json.dumps(report), report)
    ]
    assert read(chatgpt(*widgets)).said == ["User: Write", "Assistant: Lay it."]

import json
from itertools import pairwise

import pytest

from tests.sessions import at, claude_code_line, codex_item, jsonl, openclaw_entry

PATCH = "*** Begin Patch\n*** Update File: api/a.py\n@@\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"


def marks(parsed, kind="change"):
    return [span.label for span in parsed.source.spans if span.kind == kind]


def claude(n, role, content, **fields):
    return claude_code_line(n, role, content, **{"cwd": "/p", "gitBranch": "main"} | fields)


def edit(n, path, failed=False, tool="Edit", **fields):
    call = {"type": "tool_use", "id": f"t{n}", "name": tool, "input": {"file_path": path}}
    result = {"type": "tool_result", "tool_use_id": f"t{n}", "content": "Error handling added", "is_error": failed}
    return claude(n, "assistant", [call], **fields), claude(n + 1, "user", [result], **fields)


LINES = [
    claude(0, "user", "Fix it."),
    *edit(1, "/p/a.py"),
    *edit(3, "/p/refused.py", failed=True),
    *edit(5, "/p/read.py", tool="Read"),
    claude(7, "assistant", "Half done.", gitBranch="fix", cwd="/p/sub"),
    *edit(8, "../b.py", tool="Write", gitBranch="fix", cwd="/p/sub"),
    *edit(10, "/p/c.py", isSidechain=True),
    claude(12, "assistant", "Done.", gitBranch="fix"),
]


@pytest.mark.parametrize("include_tools", [False, True])
def test_claude_code_gives_its_folder_branches_and_changes(read, include_tools):
    parsed = read(jsonl(*LINES), include_tools=include_tools)
    assert (marks(parsed, "folder"), marks(parsed, "branch")) == (["/p"], ["main", "fix"])
    assert marks(parsed) == ["/p/a.py", "/p/b.py", "/p/c.py"]
    assert ("a.py" in parsed.source.text) == include_tools


def test_appending_keeps_every_earlier_span(read):
    states = [set(read(jsonl(*LINES[:count])).source.spans) for count in range(1, len(LINES) + 1)]
    assert all(earlier <= later for earlier, later in pairwise(states))


def item(**payload):
    return {"timestamp": at(1), "type": "response_item", "payload": payload}


def codex(call, output, *more):
    header = {"type": "session_meta", "payload": {"id": "s", "cwd": "C:\\p", "git": {"branch": "fix"}}}
    result = item(type="function_call_output", call_id="c", output=output)
    talk = codex_item(0, "user", "Hello."), codex_item(1, "user", "Fix it.")
    return jsonl(header, *talk, item(call_id="c", **call), result, *more)


CUSTOM = {"type": "custom_tool_call", "name": "apply_patch", "input": PATCH}
SHELL = {"type": "function_call", "name": "shell", "arguments": json.dumps({"command": ["apply_patch", PATCH]})}


@pytest.mark.parametrize("call", [CUSTOM, SHELL])
def test_codex_gives_the_files_of_a_patch(read, call):
    parsed = read(codex(call, '{"output": "Success.", "metadata": {"exit_code": 0}}'))
    assert (marks(parsed), marks(parsed, "branch")) == (["C:/p/api/a.py", "C:/p/b.py"], ["fix"])


@pytest.mark.parametrize(
    "output", ["apply_patch verification failed: no match", "patch rejected by user", '{"metadata": {"exit_code": 1}}']
)
def test_a_patch_that_failed_changed_nothing(read, output):
    assert marks(read(codex(CUSTOM, output))) == []


def test_a_turn_that_was_rolled_back_changed_nothing(read):
    rollback = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": 1}}
    assert marks(read(codex(CUSTOM, "Done", rollback))) == []


def test_openclaw_gives_the_changes_of_its_live_branch(read):
    def write(n, path, failed=False, **fields):
        call = {"type": "toolCall", "id": f"t{n}", "name": "write", "arguments": {"path": path}}
        outcome = {"toolCallId": f"t{n}", "isError": failed}
        return openclaw_entry(n, "assistant", [call], **fields), openclaw_entry(
            n + 1, "toolResult", "", message=outcome
        )

    header = {"type": "session", "id": "s", "cwd": "/p"}
    entries = [*write(1, "abandoned.md"), *write(3, "a.md", parentId="e0"), *write(5, "b.md", failed=True)]
    assert marks(read(jsonl(header, openclaw_entry(0, "user", "Write."), *entries))) == ["/p/a.md"]


def test_a_secret_in_a_path_is_redacted_and_a_change_stays_at_its_message(read):
    secret = "ghp_" + "Zx8Kq2Lm9Vb4Nc7Rt1Yw5Hs3Df6Gj0PaUeIo"
    for first in ("Hello.", f"Use {secret} for it."):
        lines = claude(0, "user", first), claude(1, "assistant", "Now."), *edit(2, f"/p/{secret}/a.py")
        source = read(jsonl(*lines)).source
        (change,) = (span for span in source.spans if span.kind == "change")
        assert secret not in change.label
        assert (change.start, source.file_has_secrets) == (source.spans[1].start, True)

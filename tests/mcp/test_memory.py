"""docs/agent.md, as it is written, with the real client and the server in a process of its own."""

import asyncio
import json
import os
import re
import shlex
import sys
import tomllib
from pathlib import Path

from mcp import Client, StdioServerParameters

from tests.sessions import jsonl
from tests.traces import holders
from vysol_assets.mcp.server import open_server

PAGE = (Path(__file__).parents[2] / "docs" / "agent.md").read_text()
SECRET = "ghp_" + "x9Kq2mZ7" * 4 + "Ab3d"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


def session(*said):
    about = {"sessionId": "s1", "cwd": "/home/you/src/ledger", "gitBranch": "main"}
    return jsonl(
        *(
            about
            | {
                "type": role,
                "uuid": f"u{n}",
                "parentUuid": f"u{n - 1}" if n else None,
                "message": {"role": role, "content": text},
            }
            for n, (role, text) in enumerate(zip(("user", "assistant"), said, strict=True))
        )
    )


def test_an_agent_recalls_its_sessions_and_keeps_a_note_without_its_secret(home, tmp_path, vysol):
    (settings,), (_, take, remove) = blocks("toml"), blocks("sh")
    settings = settings.replace("~", str(tmp_path))
    folder = Path(*tomllib.loads(settings)["worlds"]["ledger"]["folders"])
    folder.mkdir(parents=True), home.root.mkdir(exist_ok=True)
    (folder / "s1.jsonl").write_text(session("How do I run the tests?", "Run make check-ledger."))
    (home.root / "vysol.toml").write_text(settings)
    assert "make check-ledger" in [vysol(*shlex.split(line)[1:]) for line in take.splitlines()][-1].out
    words = json.loads(*blocks("json"))["mcpServers"]["vysol"]["args"]
    server = StdioServerParameters(command=sys.executable, args=["-m", "vysol_assets", *words], env=dict(os.environ))

    async def work():
        async with Client(server) as client:
            calls = [
                ("search", {"query": "run the tests", "label": "project=ledger"}),
                ("remember", {"text": f"We deploy on Fridays, with the token {SECRET}.", "name": "deploys"}),
                ("search", {"query": "When do we deploy?"}),
            ]
            return [(await client.call_tool(*call)).structured_content for call in calls]

    recalled, kept, found = asyncio.run(work())
    assert "make check-ledger" in recalled["results"][0]["text"]
    assert (kept["source"], kept["outcome"], kept["secrets_replaced"]) == ("text://notes/deploys.md", "added", 1)
    assert (found["results"][0]["source"], found["results"][0]["revision"]) == (kept["source"], kept["revision"])
    assert holders(home, SECRET) == []
    listed, _ = (vysol(*shlex.split(line)[1:]) for line in remove.splitlines())
    assert "Fridays" in listed.out
    assert holders(home, "Fridays") == []


def test_without_the_flag_no_tool_writes_and_each_declares_its_reply(home):
    async def tools(server):
        async with Client(server) as client:
            return (await client.list_tools()).tools, await client.call_tool("remember", {"text": "A note."})

    with open_server(home, "w", None) as server:
        listed, refusal = asyncio.run(tools(server))
    assert refusal.is_error and not home.root.exists()
    assert all(tool.annotations.read_only_hint and len(tool.output_schema["required"]) > 2 for tool in listed)

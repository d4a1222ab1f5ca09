"""Stores a small home in the current format, with what its commands print. Run it once for each new format.

python -m tests.stored_worlds.make /srv/vysol

The folder must not exist. Its path is kept in the catalog, so choose one that says nothing of the machine.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.readings import standard
from tests.scripted_llm import ScriptedServer, completion, episode_of
from vysol_assets.catalog.connection import FORMAT_VERSION
from vysol_assets.settings.home import bundled

WORLDS = ("stories", "notes", "specs")
SETTINGS = """
[worlds.notes.extraction.entity_types.Town]
description = "A place where people live."
attributes.country = "Where it lies."

[worlds.specs.corrections]
names = [{ name = "Beacon", kind = "Signal" }]
"""
QUESTIONS = [
    *([command, "--world", world] for command in ("chunks", "episodes", "entities") for world in WORLDS),
    *(["sql", "FROM facts ORDER BY ALL", "--world", world] for world in WORLDS),
    ["summary", "1", "--world", "notes"],
    ["status", "--sources"],
]
CHAT = [{"role": "user", "content": "well. Anna lives in Rome since 2005."}, {"role": "assistant", "content": "noted."}]


def vysol(*words):
    command = [sys.executable, "-m", "vysol_assets", *map(str, words), "--json"]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def with_towns(call):
    if call.kind == "ExtractedEntities":
        names = re.findall(r"[A-Z][a-z]+\b", episode_of(call.prompt))
        found = [{"name": name, "entity_type_id": int(name in ("Oslo", "Rome"))} for name in names]
        return completion(json.dumps({"extracted_entities": found}))
    return completion('{"country": "far away"}') if call.kind == "Town" else None


def fill(files):
    """A `local` world; a fast one with a label; an `llm` one with types, an edit, an ending and a forgotten source."""
    vysol("ingest", shutil.copytree(bundled("data/samples"), files), "--world", "stories", "--extractor", "local")
    (Path(os.environ["VYSOL_HOME"]) / "vysol.toml").write_text(SETTINGS)
    (spec := files / "spec.md").write_text(standard("The User Equipment (UE) shall send a Beacon; see 3.1."))
    vysol("ingest", spec, "--world", "specs", "--fast", "--label", "release=17")
    notes = {name: files / name for name in ("note.txt", "gone.txt", "chat.json")}
    for path, text in zip(
        notes.values(), ("Anna lives in Oslo since 2001.", "Carl met Dora.", json.dumps(CHAT)), strict=True
    ):
        path.write_text(text)
    with ScriptedServer() as server:
        server.intercept = with_towns
        os.environ.update(server.environment, VYSOL_LLM_EMBEDDING_MODEL="bag-of-words")
        vysol("ingest", *notes.values(), "--world", "notes", "--summaries")
        notes["note.txt"].write_text("Anna lives in Oslo since 2001. Anna met Boris.")
        vysol("ingest", notes["note.txt"], "--world", "notes")
    vysol("forget", "gone.txt", "--world", "notes", "--yes")


def main(folder):
    folder.mkdir()
    home = folder / "home"
    os.environ["VYSOL_HOME"] = str(home)
    fill(folder / "files")
    shutil.rmtree(folder / "files")  # as they will be when it is opened
    (home / "expected.json").write_text(json.dumps([[words, vysol(*words)] for words in QUESTIONS]))
    with tarfile.open(Path(__file__).with_name(f"format_{FORMAT_VERSION}.tar.gz"), "w:gz") as archive:
        for name in ("catalog.sqlite", "vysol.toml", "worlds", "graph/appendonlydir", "expected.json"):
            archive.add(
                home / name, name, filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False)
            )
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

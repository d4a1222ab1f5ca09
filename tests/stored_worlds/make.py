"""Stores a small home in the current format, with what its commands print. Run it once for each new format.

python -m tests.stored_worlds.make /srv/vysol

The folder must not exist. Its path is kept in the catalog, so choose one that says nothing of the machine.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

from tests.scripted_llm import ScriptedServer
from vysol_assets.catalog.connection import FORMAT_VERSION
from vysol_assets.settings.home import bundled

QUESTIONS = [
    *([command, "--world", world] for command in ("chunks", "episodes") for world in ("stories", "notes")),
    ["summary", "1", "--world", "notes"],
    ["status", "--sources"],
]
CHAT = [{"role": "user", "content": "well. Anna lives in Rome since 2005."}, {"role": "assistant", "content": "noted."}]


def vysol(*words):
    command = [sys.executable, "-m", "vysol_assets", *map(str, words), "--json"]
    return [json.loads(line) for line in subprocess.check_output(command).splitlines()]


def fill(files):
    """A `local` world, and an `llm` one with an edit, an invalidation and a forgotten source."""
    vysol("ingest", shutil.copytree(bundled("data/samples"), files), "--world", "stories", "--extractor", "local")
    notes = {name: files / name for name in ("note.txt", "gone.txt", "chat.json")}
    for path, text in zip(
        notes.values(), ("Anna lives in Oslo since 2001.", "Carl met Dora.", json.dumps(CHAT)), strict=True
    ):
        path.write_text(text)
    with ScriptedServer() as server:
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
    (home / "expected.json").write_text(json.dumps([[words, vysol(*words)] for words in QUESTIONS]))
    with tarfile.open(Path(__file__).with_name(f"format_{FORMAT_VERSION}.tar.gz"), "w:gz") as archive:
        for name in ("catalog.sqlite", "worlds", "graph/appendonlydir", "expected.json"):
            archive.add(
                home / name, name, filter=lambda entry: entry.replace(uid=0, gid=0, uname="", gname="", deep=False)
            )
    shutil.rmtree(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

"""`vysol watch` beside `vysol ui`: their memory at rest, and the time from an appended message to a search finding it.

python benchmarks/intake.py
"""

import json
import os
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from vysol_assets.catalog.connection import Catalog
from vysol_assets.catalog.sources import source_counts
from vysol_assets.settings.home import Home

ROUNDS = 3


def vysol(home, *words, **options):
    return subprocess.Popen(
        [sys.executable, "-m", "vysol_assets", *words], env=os.environ | {"VYSOL_HOME": str(home)}, **options
    )


def append(session, word):
    with session.open("a") as file:
        file.write(json.dumps({"role": "user", "content": f"Marta Quill says that the password is not {word}."}) + "\n")


def delay(home, session, word):
    """Searching all along would take a core, so it waits for the commit."""
    with Catalog(Home(home)) as catalog:
        before, began = source_counts(catalog, "default")["characters"], time.monotonic()
        append(session, word)
        while source_counts(catalog, "default")["characters"] == before:
            time.sleep(0.1)
    while word.encode() not in vysol(home, "search", word, "--mode", "keyword", stdout=-1, stderr=-3).communicate()[0]:
        pass
    return time.monotonic() - began


def measure(*words):
    with tempfile.TemporaryDirectory() as folder:
        home = Path(folder)
        (session := home / "inbox" / "default" / "chat.jsonl").parent.mkdir(parents=True)
        daemon, rng = vysol(home, *words, stderr=subprocess.PIPE), random.Random(1)
        try:
            next(line for line in daemon.stderr if b"Ctrl-C" in line)
            delays = []
            for word in ["warming", *(f"xqz{n}" for n in range(ROUNDS))]:
                delays.append(delay(home, session, word))
                time.sleep(8 + 5 * rng.random())
            family = [psutil.Process(daemon.pid), *psutil.Process(daemon.pid).children(recursive=True)]
            return len(family), sum(each.memory_full_info().pss for each in family) / 1e6, statistics.mean(delays[1:])
        finally:
            daemon.send_signal(signal.SIGTERM)
            daemon.communicate()


if __name__ == "__main__":
    print("| command | processes | memory at rest, MB | delay, s |\n|---|---|---|---|")
    for words in (["ui", "--port", "0"], ["watch"]):
        print("| `vysol {}` | {} | {:.0f} | {:.1f} |".format(words[0], *measure(*words)), flush=True)

import multiprocessing
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import billiard
import psutil
import pytest

from tests import pipeline
from vysol_assets.attempt import pool, preparation
from vysol_assets.attempt.record import read_attempt
from vysol_assets.catalog.attempts import read_manifest
from vysol_assets.catalog.connection import Catalog
from vysol_assets.errors import VysolError
from vysol_assets.settings.world import ParseSettings

# The real worker, with a parser that misbehaves as the file's name says.
UNRULY = """
import os, pathlib, re, signal, socket, sys, time
from vysol_assets.attempt import worker

def unruly(content, origin, *rest, parse=worker.parse_file):
    print("noise", flush=True), print("noise", file=sys.stderr, flush=True)
    mark = origin.with_suffix(".seen")
    first = not mark.exists()
    mark.touch()
    if origin.stem == "crash" or (origin.stem == "once" and first):
        os.kill(os.getpid(), signal.SIGSEGV)
    if origin.stem == "hang":
        re.match("(a+)+b", "a" * 99)  # holds the GIL
    if origin.stem == "greedy":
        hoard = b"x" * (400 << 20)
        time.sleep(60)
    if origin.stem == "steady":  # three pieces of work, which pass the limit only together
        for _ in range(3):
            rest[-1]()
            end = time.process_time() + 0.5
            while time.process_time() < end:
                pass
    if origin.stem.isdigit():
        socket.create_connection(("127.0.0.1", int(origin.stem)))
    if origin.stem == "broken":
        raise ImportError
    return parse(content, origin, *rest)

worker.parse_file = unruly
worker.prepare(os.getppid())
"""


@pytest.fixture
def start_with(monkeypatch):
    return lambda code: monkeypatch.setattr(pool.worker, "prepare", lambda _: exec(code, {}))


@pytest.fixture
def unruly(start_with):
    start_with(UNRULY)


@pytest.fixture
def page(write):
    def write_page(name, seed=0, paragraphs=3):
        body = pipeline.prose(seed, paragraphs).replace("\n\n", "<p>")
        return write(name, f"<!doctype html><title>Zoë {seed}</title><h1>Part {seed}</h1><p>{body}")

    return write_page


def parsed(catalog, *files, **settings):
    key = pipeline.stage(catalog, *files, **settings)
    result = preparation.parse_attempt(catalog, key)
    manifest = [(row.error_code, row.error, row.notices) for row in read_manifest(catalog, key)]
    return result, manifest, (read_attempt(catalog, key).workspace.parsed / "text").read_bytes()


def workers_of(process):
    return [child for child in process.children() if "LokyProcess" in " ".join(child.cmdline())]


def test_results_order_notices_and_errors_are_those_of_one_process(catalog, page, write, monkeypatch):
    files = [
        page("long.html", 1, 6000),  # finishes after those behind it, and waits on the disk
        write("plain.txt", pipeline.prose(2)),
        write("damaged.pdf", "%PDF-1.4 and no more"),
        page("misnamed.pdf", 3),
        *(page(f"{seed}.html", seed) for seed in range(4, 90)),
    ]
    here, parse = [], preparation.parse_file
    monkeypatch.setattr(preparation, "parse_file", lambda *given: here.append(given[1].name) or parse(*given))
    parallel = parsed(catalog, *files, skip_bad=True)
    assert here == ["plain.txt"]
    assert (parallel[1][2][0], len(parallel[1][3][2])) == ("damaged_file", 1)
    monkeypatch.setattr(preparation, "is_slow", lambda *_: False)
    assert parsed(catalog, *files, skip_bad=True) == parallel
    assert workers_of(psutil.Process()) == []


def test_the_first_bad_file_is_reported_and_work_on_later_ones_is_stopped(catalog, page, write, unruly):
    with pytest.raises(VysolError, match=r"damaged_file.*entry=2"):
        parsed(catalog, page("a.html"), write("b.pdf", "%PDF-1.4"), write("c.html", ""), page("hang.html"))
    assert workers_of(psutil.Process()) == []


def test_a_crash_is_the_error_of_its_file_alone_and_prints_nothing(catalog, page, unruly, capfd):
    files = page("a.html", 1), page("crash.html", 2), page("once.html", 3), page("d.html", 4)
    result, manifest, _ = parsed(catalog, *files, skip_bad=True)
    assert [code for code, *_ in manifest] == [None, "parser_crashed", None, None]
    assert result["sources"] == 3
    assert capfd.readouterr() == ("", "")


def test_a_parser_is_stopped_at_its_limits_and_the_other_files_are_read(catalog, page, unruly):
    files = page("hang.html", 1), page("greedy.html", 2), page("steady.html", 3), page("d.html", 4)
    limits = ParseSettings(max_parse_seconds=1, max_parse_memory=300 << 20)
    result, manifest, _ = parsed(catalog, *files, skip_bad=True, parsing=limits)
    assert [code for code, *_ in manifest] == ["file_too_large", "file_too_large", None, None]
    assert ("max_parse_seconds" in manifest[0][1], "max_parse_memory" in manifest[1][1]) == (True, True)
    assert result["sources"] == 2


def test_split_keeps_the_same_limits(vysol, home, page, unruly):
    home.root.mkdir(exist_ok=True)
    (home.root / "vysol.toml").write_text("[worlds.default.parsing]\nmax_parse_memory = 300_000_000")
    assert "max_parse_memory" in vysol("split", page("greedy.html"), status=2).err


def test_a_worker_cannot_use_the_network(catalog, page, unruly):
    with socket.create_server(("127.0.0.1", 0)) as server:
        path = page(f"{server.getsockname()[1]}.html")
        parsed(catalog, path)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert path.with_suffix(".seen").exists()


@pytest.mark.parametrize("command", [UNRULY, "raise SystemExit(1)"], ids=["fails", "never starts"])
def test_a_worker_that_is_out_of_order_leaves_the_file_to_the_caller(catalog, page, start_with, command):
    start_with(command)
    assert b"Part 7" in parsed(catalog, page("broken.html", 7))[2]


def test_a_swept_attempt_is_staged_again_for_the_workers(catalog, page, monkeypatch):
    key = pipeline.stage(catalog, page("a.html", 1))
    read_attempt(catalog, key).workspace.remove()
    page("a.html", 2)
    monkeypatch.delattr(preparation, "parse_file")
    pipeline.commit(catalog, key)
    assert "Part 2" in pipeline.texts(catalog)[1]


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("library", [multiprocessing, billiard], ids=["standard", "Celery's"])
def test_workers_start_inside_a_daemonic_process(catalog, home, page, monkeypatch, library):
    key = pipeline.stage(catalog, page("a.html"))
    monkeypatch.delattr(preparation, "parse_file")
    fork = library.get_context("fork")
    daemon = fork.Process(target=lambda: preparation.parse_attempt(Catalog(home), key), daemon=True)
    daemon.start()
    daemon.join()
    assert read_attempt(catalog, key).results["parse"]["sources"] == 1


PARENT = """
import pathlib, sys
from vysol_assets.attempt import pool
from vysol_assets.settings.world import ParseSettings

pool.worker.prepare = lambda _, code=sys.argv[1]: exec(code, {})
path = pathlib.Path(sys.argv[2])
with pool.ParserPool(path.parent, {1: pool.Task(path, path, ParseSettings(), None)}) as parsers:
    parsers.parsed(1, print)
"""


def test_no_process_imports_from_the_current_folder(page, write):
    path = page("a.html")
    write("signal.py", "open('imported', 'w')")
    done = subprocess.run([sys.executable, "-P", "-c", PARENT, UNRULY, path], cwd=path.parent, capture_output=True)
    assert (done.returncode, done.stderr, path.with_suffix(".seen").exists()) == (0, b"", True)
    assert not path.with_name("imported").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a worker needs the GIL in order to die")
@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGINT])
def test_a_busy_worker_dies_with_its_parent(page, ending):
    def soon(condition):
        deadline = time.monotonic() + 30
        while not condition() and time.monotonic() < deadline:
            time.sleep(0.02)
        return condition()

    def is_dead(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    path = page("hang.html")
    restore = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"  # a shell may have ignored it
    with subprocess.Popen([sys.executable, "-c", restore + PARENT, UNRULY, path], stderr=subprocess.DEVNULL) as parent:
        try:
            assert soon(path.with_suffix(".seen").exists)
            (worker,) = workers_of(psutil.Process(parent.pid))
            children = psutil.Process(parent.pid).children()
            os.kill(parent.pid, ending)
            assert worker in children and soon(lambda: all(map(is_dead, children)))
        finally:
            parent.kill()

"""Progress on standard error: bars on a terminal, and a line now and then elsewhere."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TaskID, TextColumn, TimeRemainingColumn

from vysol_assets.records import Show

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_bars(opening: Callable[[str], str] | None = None) -> Iterator[Show]:
    """`opening` may give a line for a new step."""
    with ExitStack() as stack:
        try:
            # Dagster captures the standard streams during a run, so draw on a copy that it does not know of.
            stream = stack.enter_context(open(os.dup(sys.stderr.fileno()), "w", errors="replace"))
        except OSError:
            stream = sys.stderr  # type: ignore[assignment]
        console = Console(file=stream)
        columns = (TextColumn("{task.description:<18}"), BarColumn(), MofNCompleteColumn(), TimeRemainingColumn())
        bars = Progress(*columns, console=console, redirect_stdout=False, redirect_stderr=False, refresh_per_second=4)
        if console.is_terminal:
            stack.enter_context(bars)
        tasks: dict[str, TaskID] = {}
        printed = time.monotonic()

        def show(step: str, done: int, total: int) -> None:
            nonlocal printed
            if total and step not in tasks:
                if line := opening and opening(step):
                    console.print(line, markup=False, highlight=False, soft_wrap=True)
                tasks[step] = bars.add_task(step)
            if step in tasks:
                bars.update(tasks[step], completed=done, total=total)
            if total and not console.is_terminal and time.monotonic() - printed > _SECONDS_BETWEEN_LINES:
                printed = time.monotonic()
                print(f"{step}: {done:,} of {total:,}", file=stream, flush=True)

        yield show

"""Outside sample files, which lie beside the checkout and are never copied into it."""

import os
from pathlib import Path

import pytest

CORPUS = Path(__file__).resolve().parents[2] / "shared" / "corpus"
needs_corpus = pytest.mark.skipif(not CORPUS.is_dir(), reason="the outside corpus is absent")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Under CI, where the corpus exists, a test on it that skips for any reason fails."""
    report = yield
    on_corpus = needs_corpus.mark in item.iter_markers("skipif")
    # Found apart from CORPUS, so that a wrong path there is caught too.
    exists = (item.config.rootpath.parent / "shared" / "corpus").is_dir()
    if report.skipped and on_corpus and exists and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"The corpus exists, so this may not skip: {report.longrepr}"
    return report

import os
import re
import subprocess
import sys

import pytest

import tests.corpus

TESTS = """
import pytest
from tests.corpus import needs_corpus

@needs_corpus
def test_on_the_corpus():
    pytest.skip()

def test_on_something_else():
    pytest.skip()
"""


@pytest.mark.parametrize(("present", "outcome"), [(True, "1 (failed|error)"), (False, "2 skipped")])
def test_under_ci_no_test_on_the_corpus_skips_where_it_exists(tmp_path, pytestconfig, present, outcome):
    (project := tmp_path / "project").mkdir()
    (project / "test_it.py").write_text(TESTS)
    if present:
        (tmp_path / "shared" / "corpus").mkdir(parents=True)
    variables = {"CI": "true", "PYTHONPATH": str(pytestconfig.rootpath), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    command = [sys.executable, "-m", "pytest", "-q", "-p", tests.corpus.__name__]
    done = subprocess.run(command, cwd=project, env=os.environ | variables, capture_output=True, text=True)
    assert re.search(outcome, done.stdout)
    assert ("1 skipped" in done.stdout, done.returncode) == (present, present)

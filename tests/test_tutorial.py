import doctest
import re
import shlex
import shutil
import subprocess


def steady(output):
    return re.sub(r"-[0-9a-f]{8}, [\d.]+ s|-[0-9a-f]{8}(?=\.\d)", "", output).strip()


def test_each_command_of_the_tutorial_prints_what_it_shows(tmp_path, monkeypatch, pytestconfig, vysol):
    page = (pytestconfig.rootpath / "docs" / "tutorial.md").read_text()
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", session)[1:]]
    assert len(steps) > 5
    clone = tmp_path.resolve() / "clone"
    shutil.copytree(pytestconfig.rootpath / "data" / "samples", clone / "data" / "samples")
    monkeypatch.chdir(clone)
    monkeypatch.delenv("VYSOL_HOME")
    for command, shown in steps:
        program, *words = shlex.split(command)
        printed = vysol(*words).out if program == "vysol" else subprocess.check_output(command, shell=True, text=True)
        printed = steady(printed.replace(str(clone), "/home/you/vysol"))
        assert doctest.OutputChecker().check_output(steady(shown), printed, doctest.ELLIPSIS), f"{command}\n{printed}"

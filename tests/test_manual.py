"""The manual covers every command, flag, setting and variable, and its links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

import vysol_assets
from vysol_assets.cli.main import COMMANDS, build_parser
from vysol_assets.settings.base import Settings
from vysol_assets.settings.config import Config
from vysol_assets.settings.llm import ServerSettings
from vysol_assets.settings.world import WorldConfig

ROOT = Path(__file__).parents[1]
PAGES = {
    path: path.read_text() for path in (ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md")))
}
MANUAL = "\n".join(PAGES.values())
REFERENCE = PAGES[ROOT / "docs" / "configuration.md"]


def settings_of(model):
    for name, field in model.model_fields.items():
        nested = isinstance(field.default, Settings)
        yield from settings_of(type(field.default)) if nested else [name]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_and_its_flags_are_documented(command, capsys):
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    flags = set(re.findall(r"\[(--[a-z-]+)", capsys.readouterr().out))
    assert (flags or command == "watch") and f"`vysol {command}" in REFERENCE
    assert {flag for flag in flags if not re.search(f"`{flag}[` ]", REFERENCE)} == set()


def test_each_setting_is_documented():
    names = {*settings_of(Config), *settings_of(WorldConfig)} - {"worlds"}
    assert len(names) > 40
    assert {name for name in names if f"`{name}`" not in MANUAL} == set()


def test_each_variable_is_documented_and_each_documented_one_exists():
    source = "\n".join(path.read_text() for path in ROOT.glob("vysol_assets/**/*.py"))
    used, told = (set(re.findall(r"VYSOL_[A-Z_]*[A-Z]\b", text)) for text in (source, MANUAL))
    derived = {f"VYSOL_LLM_{name.upper()}" for name in ServerSettings.model_fields}
    assert used - derived - told == set()
    assert {name for name in told - used - derived if not name.startswith("VYSOL_TEST_")} == set()


def test_each_public_name_is_documented():
    assert {name for name in vysol_assets.__all__ if not re.search(f"`{name}[`(]", MANUAL)} == set()


def test_the_examples_of_settings_are_valid():
    examples = re.findall(r"```toml\n(.*?)```", MANUAL, re.DOTALL)
    assert len(examples) > 1
    for example in examples:
        Config(**tomllib.loads(example))


def test_links_between_pages_lead_to_a_file_and_a_heading():
    broken = []
    for page, text in PAGES.items():
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", re.sub(r"`[^`\n]*`", "", text)):
            target = (page.parent / file).resolve() if file else page
            headings = re.findall(r"^#+ (.*)", PAGES.get(target, ""), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def test_the_manual_stays_short():
    assert sum(len(text.split()) for page, text in PAGES.items() if page.name != "CHANGELOG.md") <= 10_000

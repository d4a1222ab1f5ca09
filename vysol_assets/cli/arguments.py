"""Arguments that several commands share. A flag takes its help from the setting that it stands for."""

import argparse
from collections.abc import Iterable
from datetime import date
from typing import Any, get_args

from vysol_assets.settings.base import Settings
from vysol_assets.settings.world import DEFAULT_WORLD, AttemptSettings


class Once(argparse.Action):
    """Refuses a second value, where argparse would silently keep the last."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if vars(namespace).setdefault(f"first {self.dest}", value) != value:
            raise argparse.ArgumentError(self, "give it only once")
        setattr(namespace, self.dest, value)


class Each(argparse.Action):
    """Gathers the values of a repeated flag in a tuple."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        setattr(namespace, self.dest, (*(getattr(namespace, self.dest) or ()), value))


def add_filter(parser: argparse.ArgumentParser, flag: str, metavar: str | None, meaning: str, **more: Any) -> None:
    parser.add_argument(flag, action=Each, metavar=metavar, help=f"{meaning} Repeat it for several.", **more)


def add_until(parser: argparse.ArgumentParser, meaning: str) -> None:
    place = "BOOK, BOOK:CHUNK, or a section such as '1:chapter 10'."
    parser.add_argument("--until", action=Once, metavar="PLACE", help=f"{meaning} {place}")


def add_world(parser: argparse.ArgumentParser, *, every: bool = False) -> None:
    default, meaning = (None, "every world") if every else (DEFAULT_WORLD, DEFAULT_WORLD)
    parser.add_argument("--world", action=Once, default=default, metavar="NAME", help=f"The world. Default: {meaning}.")


def add_source(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="SOURCE", help="A file's path or name, a session id, or a book number.")


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="Print JSON Lines, and nothing else, on standard output.")


def add_settings(
    parser: argparse.ArgumentParser, title: str, settings: type[Settings], names: Iterable[str] = ()
) -> None:
    group = parser.add_argument_group(title)
    for name in names or settings.model_fields:
        field = settings.model_fields[name]
        flag, kinds = f"--{name.replace('_', '-')}", (field.annotation, *get_args(field.annotation))
        if bool in kinds:
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=field.description)
        else:
            kind = int if int in kinds else float if float in kinds else str
            group.add_argument(flag, type=kind, metavar="NAME" if kind is str else "N", help=field.description)


def add_limit(parser: argparse.ArgumentParser) -> None:
    add_settings(parser, "cost", AttemptSettings, ("max_llm_calls",))


def read_limit(arguments: argparse.Namespace) -> int | None:
    return AttemptSettings(max_llm_calls=arguments.max_llm_calls).max_llm_calls


def read_settings[S: Settings](arguments: argparse.Namespace, settings: type[S]) -> S:
    given = {name: getattr(arguments, name, None) for name in settings.model_fields}
    return settings(**{name: value for name, value in given.items() if value is not None})


def day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise argparse.ArgumentTypeError("write the date as YYYY-MM-DD") from None

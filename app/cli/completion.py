"""Shell completion. It reads only the cache, so that Tab never waits for a harness."""

from argparse import Action, ArgumentParser, Namespace
from collections.abc import Callable, Iterator
from pathlib import Path

import argcomplete
from argcomplete.completers import FilesCompleter

from ...catalog.errors import TwodialsError
from ...catalog.levels import LEVELS
from ..services.context import Context


def _models(context: Context, _: Namespace) -> list[str]:
    return [name for listing in context.lists.all() for model in listing.models for name in (model.id, model.key)]


def _efforts(context: Context, parsed: Namespace) -> list[str]:
    """Returns the typed model's levels, or all levels if the model is not known."""
    typed = getattr(parsed, "model", None)
    try:
        levels = context.lists.require(*context.lists.locate(typed)).levels if isinstance(typed, str) else LEVELS
    except TwodialsError:
        levels = LEVELS
    return ["default", *levels]


_BY_METAVAR: dict[str, Callable[[Context, Namespace], list[str]]] = {
    "M": _models,
    "E": _efforts,
    "H": lambda context, _: list(context.lists.harnesses),
    "T": lambda context, _: context.settings.template_names,
}


def _candidates(prefix: str, action: Action, parsed_args: Namespace, **_: object) -> Iterator[str]:
    if action.metavar == "PATH":
        yield from FilesCompleter()(prefix)
    elif action.dest == "chat":
        yield from (chat.id for chat in Context.real(Path.cwd()).layout.chats(Path.cwd()))
    elif source := _BY_METAVAR.get(str(action.metavar)):
        yield from source(Context.real(Path.cwd()), parsed_args)


def complete(parser: ArgumentParser) -> None:
    argcomplete.autocomplete(parser, default_completer=_candidates)  # pyright: ignore[reportArgumentType]

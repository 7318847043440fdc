"""Refreshes the harnesses' model lists and plan limits in the background."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from textual.app import App

from ..chat.workspace import Workspace


def refresh_lists(
    app: App[Any], workspace: Workspace, harnesses: Iterable[str], force: bool = False, also: Iterable[str] = ()
) -> None:
    """Without `force`, only lists that are out of date. `also` adds model ids to ask about."""
    lists = workspace.context.lists
    for name in harnesses:
        app.run_worker(
            partial(lists.refresh if force else lists.ensure, name, [*also, *workspace.dials.ids_in_use(name)])
        )


def refresh_limits(app: App[Any], workspace: Workspace) -> None:
    """For a user's action, and never for a timer. It asks only harnesses with a plan, or with a new login."""
    app.run_worker(workspace.context.limits.ask_all)

"""Finds the ids that come to the same model and window, so that a list can give them one row."""

from collections.abc import Collection, Iterable, Sequence

from .models import Model
from .names import split_long_context

_DEFAULT = "default"  # it follows the account's default as that changes, so it is a choice of its own


class Aliases:
    def __init__(self, models: Iterable[Model]) -> None:
        alike: dict[object, list[Model]] = {}
        for model in models:
            if model.resolved and model.id != _DEFAULT and not model.provider:  # each provider's is a choice too
                sent = split_long_context(model.resolved)[0]
                alike.setdefault((model.harness, sent, model.context, model.plan_model), []).append(model)
        self._groups = {model.key: group for group in alike.values() if len(group) > 1 for model in group}

    def group_of(self, model: Model) -> Sequence[Model]:
        """Returns the model and the others that are the same, in the harness's order."""
        return self._groups.get(model.key, (model,))

    def distinct(
        self, models: Sequence[Model], preferred: Sequence[str] = (), typed: Collection[str] = ()
    ) -> list[Model]:
        """Keeps one of each group, in the place of its first: the first `preferred` key, if it has one.

        Another stays too if one of the `typed` words begins its id, and not the first's.
        """
        kept: list[Model] = []
        firsts: dict[str, Model] = {}  # by the group
        for model in models:
            if not (model.resolved and (group := self._groups.get(model.key))):
                kept.append(model)
            elif not (first := firsts.get(group[0].key)):
                kept.append(next((each for key in preferred for each in group if each.key == key), model))
                firsts[group[0].key] = kept[-1]
            elif any(model.id.startswith(word) and not first.id.startswith(word) for word in typed):
                kept.append(model)
        return kept

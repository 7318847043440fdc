"""Which subagents will not follow a switch of the chat's model or effort."""

from ...catalog.choice import Choice
from ...catalog.models import Listing, Model
from ...catalog.names import same_model
from ...catalog.preview import Note
from ...catalog.text import one_line, plural
from ...harnesses.capabilities import SubagentSet
from ...harnesses.contract import AppliedChoice

_NAMES_SHOWN = 4


class SubagentImpact:
    def __init__(self, subagent_set: SubagentSet) -> None:
        self._subagent_set = subagent_set
        # Subagents with the same model and effort behave alike, so a preview checks only one of each group.
        self._groups: dict[tuple[str | None, str | None], list[int]] = {}
        for index, agent in enumerate(subagent_set.agents):
            if agent.path and agent.loads and not agent.shadowed and not agent.is_prompt:
                self._groups.setdefault((agent.model, agent.effort), []).append(index)

    def __bool__(self) -> bool:
        return bool(self._groups)

    def note(self, listing: Listing, model: Model, after: Choice, before: Choice | None) -> list[Note]:
        if before and (before.key, before.effort) == (after.key, after.effort):
            return []
        chat = AppliedChoice(model.sent_id, model.level_in_force(after.effort))
        model_moves = not before or before.key != after.key
        effort_moves = not before or before.effort != after.effort
        staying: list[int] = []
        for positions in self._groups.values():
            run, _ = self._subagent_set.explain_run(self._subagent_set.agents[positions[0]], chat, listing)
            if (effort_moves and not run.follows) or (model_moves and not same_model(str(run.model.sent), chat.model)):
                staying += positions
        if not staying:
            return []
        names = [one_line(self._subagent_set.agents[index].name, 30) for index in sorted(staying)[:_NAMES_SHOWN]]
        more = f" and {len(staying) - len(names):,} more" if len(staying) > len(names) else ""
        return [Note(f"{plural(len(staying), 'subagent')} will not follow this pick: {', '.join(names)}{more}", True)]

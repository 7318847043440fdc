"""The demo's made-up settings and subagents."""

from collections.abc import Sequence

from ...catalog.explanation import Explanation, Ignored, Resolution, SettingsLayer, Source
from ...catalog.models import Model
from ...catalog.subagents import Subagent
from ..arguments import options_in
from ..capabilities import SubagentSet
from ..claude.subagent_rules import ClaudeSubagents


def scripted_explanation(models: Sequence[Model], args: Sequence[str]) -> Explanation:
    def flags(name: str) -> list[Source]:
        return [Source("flag", name, value) for value in options_in(args, name)]

    file = SettingsLayer("~/.demo/settings.json", "user", {"model": models[0].id, "effortLevel": "high"})
    model = Resolution.first_active(flags("--model") + file.sources_for("model"), Source.default("", None))
    chosen = next((candidate for candidate in models if candidate.id == model.sent), models[0])
    model.change_to(chosen.sent_id, "what the alias means")
    (ignored,) = file.sources_for("effortLevel", ignored=Ignored.BY_THIS_MODEL)
    model_default = Source.default("the model's own default", chosen.default_level)
    effort = Resolution.first_active([*flags("--effort"), ignored], model_default)
    effort.sent = effort.sent if chosen.levels else None
    notes = ["These settings are made up for the demo"]
    return Explanation(model, effort, notes, [f"{ignored}. Save it for the model"])


def scripted_subagents(harness: str) -> SubagentSet:
    def agent(name: str, model: str | None = None, effort: str | None = None) -> Subagent:
        return Subagent("claude", name, f"demo/agents/{name}.md", model, effort, lines={"model": 4, "effort": 5})

    agents = [
        agent("reviewer", "sonnet"),
        agent("test-writer", "sonnet", "xhigh"),
        agent("researcher"),
        agent("planner", "fable", "high"),
        agent("docs-writer").never_loads("it has no description that is text", "Add a description of when to use it"),
    ]
    return ClaudeSubagents(agents if harness == "claude" else [])

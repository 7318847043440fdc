"""What to try after a wrong answer: more context, a higher effort or a stronger model."""

from .choice import Choice, snap_choice
from .levels import as_level, step_level
from .models import Listing, Model

CONTEXT_CHECKLIST = (
    "Was the file that it needed ever in the chat? Name it, or paste the part that matters.",
    "Does a rule in {instructions_file} contradict the request?",
    "Could the request, or a tool's description, be read in two ways?",
    "Is a comment or a doc that it read out of date?",
)


def one_level_up(model: Model, choice: Choice) -> Choice | None:
    """Returns the same model one level up, or None if it is at its highest."""
    level = step_level(model.level_in_force(choice.effort), model.levels, up=True)
    return snap_choice(model, level, choice.fast) if level else None


def next_model_up(listing: Listing, model: Model, choice: Choice) -> Choice | None:
    """Returns the next stronger model at the same level. No harness ranks its models, so price is used instead."""
    level = as_level(model.level_in_force(choice.effort))
    floor = model.price.output if model.price else float("inf")
    pricier = [
        (other.price.output, other.id == "default", index)
        for index, other in enumerate(listing.models)
        if other.listed and not other.upgrade and other.price and other.price.output > floor
        if level is None or level in other.levels
    ]
    if not pricier:
        return None
    better = listing.models[min(pricier)[2]]
    # Default can mean another level there, which would change the effort as well as the model.
    return snap_choice(better, None if choice.effort is None and better.default_level == level else level, choice.fast)

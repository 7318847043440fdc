"""The base class for the messages that are parsed from a harness or a gateway."""

from typing import Self

from pydantic import AliasChoices, AliasGenerator, BaseModel, ConfigDict, ValidationError
from pydantic.alias_generators import to_camel

from ..catalog.conversation import Question
from ..catalog.errors import TwodialsError


class WireModel(BaseModel):
    """Fields are read in snake case or camel case, and unknown ones are ignored."""

    model_config = ConfigDict(
        alias_generator=AliasGenerator(validation_alias=lambda name: AliasChoices(name, to_camel(name))),
        defer_build=True,
        hide_input_in_errors=True,  # replies hold `env` blocks
        protected_namespaces=(),
    )

    @classmethod
    def read(cls, data: object, sender: str) -> Self:
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            where = ".".join(map(str, error.errors()[0]["loc"])) or "its top"
            raise TwodialsError(f"{sender} answered in a form that twodials does not know (at {where})") from None


class AnswerOption(WireModel):
    """One of the answers that an agent offers to its own question."""

    label: str
    description: str = ""
    preview: str | None = None


def as_question(text: str, options: list[AnswerOption], multi_select: bool = False) -> Question:
    previews = tuple((option.label, option.preview) for option in options if option.preview)
    return Question(text, tuple((option.label, option.description) for option in options), multi_select, previews)

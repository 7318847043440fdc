"""The form that adds a gateway or changes one."""

from collections.abc import Callable, Collection

from textual import events
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import HorizontalGroup
from textual.widget import Widget
from textual.widgets import Button, Label, Select

from ....catalog.errors import TwodialsError
from ....catalog.gateways import PRESETS, Gateway, Preset, checked_url
from ....harnesses.registry import gateway_runners
from ...storage.gateways import checked_gateway, checked_gateway_name, checked_key_variable
from .dialog import Dialog
from .prompt import LineInput


class _Field(LineInput):
    def __init__(self, value: str, placeholder: str, check: Callable[[str], object]) -> None:
        super().__init__(value, placeholder)
        self._check, self.error = check, Label(markup=False, classes="error")

    def verify(self) -> bool:
        """Shows why the value is refused, and erases it: it may be a key that was pasted by mistake."""
        try:
            self._check(self.value)
        except TwodialsError as problem:
            self.value, self.error.display = "", True
            self.error.update(str(problem))
            return False
        self.error.display = False
        return True


class _KeyVariableField(_Field):
    """The likeliest place for a pasted key, so it is checked without waiting for Save."""

    def on_paste(self) -> None:
        self.call_later(self.verify)

    def on_blur(self) -> None:
        if self.value:
            self.verify()


def _labelled(label: str, control: Widget) -> Widget:
    return HorizontalGroup(Label(label, classes="muted"), control)


class GatewayForm(Dialog[Gateway]):
    BINDINGS = [
        Binding("tab", "app.focus_next", "next field"),
        Binding("enter", "save", "save, or open a list"),
        Binding("down", "app.focus_next"),
        Binding("up", "app.focus_previous"),
    ]

    def __init__(self, gateway: Gateway | None = None, taken_names: Collection[str] = ()) -> None:
        """Without `gateway` it adds one. A name cannot change, since chats and defaults refer to it."""
        super().__init__(f"Change {gateway.name}" if gateway else "Add a gateway")

        def check_name(name: str) -> None:
            if checked_gateway_name(name) in taken_names:
                raise TwodialsError(f"There is a gateway named {checked_gateway_name(name)} already")

        runners = [(f"{each.title} ({each.gateway_protocol})", name) for name, each in gateway_runners().items()]
        start = gateway or Gateway("", "", runners[0][1])
        self._name_field = _Field(start.name, "as it will appear in the picker", check_name)
        self._name_field.disabled = gateway is not None
        self._url_field = _Field(start.url, "https://…", checked_url)
        self._key_field = _KeyVariableField(
            start.key_env or "", "its name, never the key (optional)", checked_key_variable
        )
        self._fields = {"Name": self._name_field, "URL": self._url_field, "Key variable": self._key_field}
        self._presets = Select([(each.title, each) for each in PRESETS], prompt="None", compact=True)
        self._harness = Select(runners, value=start.runs_on, allow_blank=False, compact=True)

    def compose_content(self) -> ComposeResult:
        if not self._name_field.disabled:
            yield _labelled("Preset", self._presets)
        for label, field in self._fields.items():
            yield from (_labelled(label, field), field.error)
        yield _labelled("Harness", self._harness)
        yield Button("Save", variant="primary", compact=True, action="screen.save")

    def on_select_changed(self, event: Select.Changed) -> None:
        if isinstance(preset := event.value, Preset):
            for field, value in zip(self._fields.values(), (preset.name, preset.url, preset.key_env), strict=True):
                field.value, field.error.display = value or "", False
            self.set_focus(self._name_field)

    def on_key(self, event: events.Key) -> None:
        """The form opens on its presets, where typing would be lost."""
        if event.is_printable and event.key != "space" and self.focused is self._presets:
            self.set_focus(self._name_field)
            self._name_field.select_on_focus = False
            self._name_field.insert_text_at_cursor(event.character or "")

    def on_input_submitted(self) -> None:
        self.action_save()

    def action_save(self) -> None:
        if refused := [field for field in self._fields.values() if not field.verify()]:
            self.set_focus(refused[0])
        else:
            name, url, key_env = (field.value for field in self._fields.values())
            self.close(checked_gateway(name, url, str(self._harness.value), key_env))

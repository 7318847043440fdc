"""The table of actions from which the key bindings, the command palette and the help are made."""

from typing import NamedTuple


class Action(NamedTuple):
    key: str
    name: str  # `x` runs `ChatScreen.action_x`, and `app.x` runs `TwodialsApp.action_x`
    title: str


GROUPS = {
    "Model and effort": [
        Action("ctrl+l", "pick", "Pick a model"),
        Action("ctrl+t", "slide", "Set the reasoning effort"),
        Action("alt+comma", "step(False)", "One level down"),
        Action("alt+full_stop", "step(True)", "One level up"),
        Action("alt+down", "step(False, True)", "One level down, for the next message only"),
        Action("alt+up", "step(True, True)", "One level up, for the next message only"),
        Action("", "toggle_fast", "Turn Fast on or off for this chat: quicker, at about twice the price"),
        Action("ctrl+s", "star", "Add or remove this model and effort as a favourite"),
        Action("ctrl+g", "app.wrong_answer", "That answer was wrong: find the dial to turn"),
        Action("alt+r", "app.retry", "Retry the last message with other dials"),
        Action("", "toggle_chat_only", "Switch whether a pick also sets the default for new chats"),
        Action("f3", "app.explain", "Why this? Where the model and the effort come from"),
        Action("", "app.make_default", "Make this the harness's own default, also outside twodials"),
        Action("", "app.undo_write", "Undo the last write to a harness's file"),
        Action("f5", "app.subagents", "Subagents: what each runs at"),
        Action("f8", "app.usage", "Usage: a plan's limits, and what each model and level cost"),
        Action("f6", "app.compare", "Compare levels for the draft"),
        Action("", "app.save_template", "Save this model and effort as a template"),
        Action("", "app.use_template", "New chat from a template"),
        Action("", "refresh_lists", "Refresh the model lists"),
    ],
    "Messages": [
        Action("shift+tab", "switch_mode", "Next mode: what may be done without asking, or plan mode"),
        Action("alt+a", "answer_request", "Answer the request that waits behind the draft"),
        Action("alt+e", "app.edit_draft", "Edit the draft in $EDITOR"),
        Action("alt+o", "toggle_folds", "Open or fold the tools' output and diffs, and long messages"),
    ],
    "Chats": [
        Action("ctrl+o", "app.open_in_harness", "Open this chat in the harness's own interface"),
        Action("ctrl+n", "new_chat", "New chat"),
        Action("tab", "complete_or_switch_chat", "Next chat"),
        Action("alt+p", "switch_chat(-1)", "Previous chat"),
        Action("f2", "app.rename_chat", "Rename this chat"),
        Action("f4", "app.close_chat", "Close this chat"),
        Action("ctrl+r", "app.pick_up", "Pick up a chat, or a conversation from a harness"),
        Action("escape", "interrupt", "Interrupt the reply"),
        Action("pageup", "scroll(-1)", "Scroll the chat up"),
        Action("pagedown", "scroll(1)", "Scroll the chat down"),
        Action("ctrl+c", "copy_or_stop", "Copy the selection; without one, interrupt, clear the draft, or quit"),
        Action("", "app.copy_reply", "Copy the last reply"),
    ],
    "twodials": [
        Action("ctrl+p", "app.command_palette", "Search every command"),
        Action("f1", "app.help", "Help"),
        Action("f7", "app.settings", "Settings: gateways, templates, favourites, defaults"),
        Action("", "app.change_theme", "Change the theme"),
        Action("ctrl+z", "app.suspend_process", "Suspend; `fg` in the shell brings it back"),
        Action("ctrl+q", "app.quit_or_confirm", "Quit. It asks first if an agent is at work"),
    ],
}
ACTIONS = [action for group in GROUPS.values() for action in group]
# The other actions are disabled while the picker or the slider is open, since those need their keys.
ALLOWED_WHILE_PICKING = ("pick", "slide", "favourite", "help", "command_palette", "quit_or_confirm", "suspend_process")


def key_label(key: str) -> str:
    return key.replace("comma", ",").replace("full_stop", ".").replace("escape", "esc")

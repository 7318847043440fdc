"""The text of the folder trust prompt, shared by the screen and the commands."""

TRUST_QUESTION = (
    "A chat runs the hooks, MCP servers and helper commands that this folder and its repository define. "
    "Trust it only if you trust whoever wrote them. The answer is kept in twodials' own settings."
)

"""The base of every screen, which keeps its layout at the app's current size."""

from textual import events, on
from textual.screen import Screen


class AppSizedScreen[Result](Screen[Result]):
    @on(events.Resize)
    def _replace_stale_size(self, event: events.Resize) -> None:
        """A layout at a new size posts another Resize to the screen, so two queued sizes would alternate forever."""
        event.size = self.app.size

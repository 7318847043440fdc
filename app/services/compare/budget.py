"""What a comparison has spent, request by request, and its limit."""

from collections.abc import Callable

from ....catalog.text import format_cost
from ...storage.journal import Journal


class Budget:
    def __init__(self, limit: float | None, charges: Journal) -> None:
        """Each charge is stored at once, so that a resumed comparison also counts the runs that a kill cut short."""
        self.on_exhausted: Callable[[], None] = lambda: None
        self._limit, self._charges = limit, charges
        stored: list[float] = charges.read()
        self.spent, self._largest_charge = sum(stored), max(stored, default=0.0)
        self._unknown_reason = ""

    @property
    def exhausted(self) -> str:
        """The reason that nothing more may be spent, or an empty string."""
        if self._limit is None:
            return ""
        if self.spent >= self._limit:
            return f"Stopped at the cost limit, with {format_cost(self.spent)} spent. A higher --max-cost resumes"
        return self._unknown_reason and f"Stopped, since {self._unknown_reason}, so the cost limit could not be kept"

    def charge(self, cost: float) -> None:
        if cost:
            self.spent, self._largest_charge = self.spent + cost, max(self._largest_charge, cost)
            self._charges.append(cost)
            if self.exhausted:
                self.on_exhausted()

    def charge_cut_off_request(self) -> None:
        """Charges an interrupted request, whose cost no harness reports, as the largest so far under a limit."""
        if self._limit is not None and self._largest_charge:
            self.charge(self._largest_charge)
        else:
            self.charge_unknown("a request was cut off before its cost was known")

    def charge_unknown(self, reason: str) -> None:
        self._unknown_reason = reason
        if self.exhausted:
            self.on_exhausted()

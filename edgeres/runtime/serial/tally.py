"""The count of a stream's lines, and telling of those that were of no use."""

from collections.abc import Callable

from edgeres.core.errors import DataError

_HOPELESS = 10_000  # unusable lines, with no usable one before, after which an input is given up
_FIRST_REPORTS = 3


class Sparing:
    """Counts a kind of event. The first few are worth telling of, and then every tenfold."""

    def __init__(self) -> None:
        self.count = 0
        self._next = 10

    def is_due(self) -> bool:
        self.count += 1
        if self.count == self._next:
            self._next *= 10
            return True
        return self.count <= _FIRST_REPORTS


class Tally:
    """Counts the lines that were used and those that were skipped."""

    def __init__(self, tell: Callable[[str], None]) -> None:
        self.used = 0
        self._tell, self._skips = tell, Sparing()
        self._reason = "the input is empty"

    @property
    def skipped(self) -> int:
        return self._skips.count

    def skip(self, place: int, line: str, reason: str, lasting: bool = True) -> None:
        """A fault that is not `lasting`, such as NaN from a sensor warming up, may pass."""
        due = self._skips.is_due()
        if due or not self.used:
            self._reason = f"line {place:,} {reason}: {line[:60]!r}"
        if due:
            count = ":" if self.skipped <= _FIRST_REPORTS else f" {self.skipped:,} lines so far;"
            self._tell(f"Skipped{count} {self._reason}")
        if lasting and self.skipped >= _HOPELESS:
            self.require_a_sample()

    def require_a_sample(self) -> None:
        if not self.used:
            garbled = "\ufffd" in self._reason or "\\x00" in self._reason
            advice = "; check --encoding, and on a serial port --baud" if garbled else ""
            raise DataError(f"no line could be used; {self._reason}{advice}")

    def __str__(self) -> str:
        samples, lines = "s" * (self.used != 1), "s" * (self.skipped != 1)
        return f"{self.used:,} sample{samples}, {self.skipped:,} line{lines} skipped"

"""What a stream reports when something happens."""

from typing import NamedTuple

from edgeres.core.model import Label


class Event(NamedTuple):
    step: int  # the sample that settled it, from 0 at the reset
    label: Label | None  # None for "unknown"


class Alarm(Event):
    """The start of a detector's alarm. `channel` is the one most to blame, if that is known."""

    channel: str | None = None

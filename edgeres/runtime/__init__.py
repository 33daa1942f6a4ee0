"""Running a trained model on samples as they arrive. Importing this loads NumPy alone."""

from edgeres.runtime.events import Alarm, Event
from edgeres.runtime.opening import BACKENDS, open_stream
from edgeres.runtime.stream import Stream

__all__ = ["BACKENDS", "Alarm", "Event", "Stream", "open_stream"]

"""One label for each recording, or events on a stream."""

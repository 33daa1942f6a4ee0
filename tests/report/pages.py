"""Reading a report back, and estimators that need no training."""

from dataclasses import replace
from html.parser import HTMLParser

from edgeres import DeepReservoir
from edgeres.training.tasks.lookup import ESTIMATORS
from models import make_detector, make_model, wander

SMALL = DeepReservoir(units=8, leak_rate=0.5, bias_scaling=0.1)


def untrained(task, width=3, count=2, reservoir=SMALL, **fields):
    """A classifier, regressor or detector of `width` channels and `count` outputs."""
    if task == "anomaly":
        model = make_detector(reservoir, channels=width, normal=wander(60, width, 60))
    else:
        features = ("mean", "max") if task == "classify" else ("state",)
        model = make_model(reservoir, features, width, count)
    return ESTIMATORS[task].from_model(replace(model, **fields))


class Page(HTMLParser):
    """`text` and `rows` are keyed by the title of a section; the top of the page has ""."""

    def __init__(self, path):
        super().__init__()
        self.size, self.source = path.stat().st_size, path.read_text("utf-8")
        self.tags, self.attributes, self.text, self.rows = set(), [], {"": ""}, {}
        self._title, self._inside = "", None
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "tr":
            self.rows.setdefault(self._title, []).append([])
        if tag in ("td", "th"):
            self.rows[self._title][-1].append("")
        if tag in ("h2", "td", "th", "style"):
            self._inside = tag

    def handle_endtag(self, tag):
        if tag == self._inside:
            self._inside = None

    def handle_data(self, data):
        if self._inside == "h2":
            self._title, self.text[data] = data, ""
        elif self._inside != "style":
            self.text[self._title] += data
        if self._inside in ("td", "th"):
            self.rows[self._title][-1][-1] += data

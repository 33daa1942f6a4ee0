"""Going through the files of a data set: each gives tables, and each table recordings."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from edgeres.core.errors import DataError
from edgeres.data.dataset import Layout, listing
from edgeres.data.formats import edge_impulse
from edgeres.data.formats.by_suffix import Formats
from edgeres.data.formats.label_files import Intervals, may_hold_intervals, read_intervals
from edgeres.data.formats.numpy_files import answer_files
from edgeres.data.notes import Notes
from edgeres.data.prepare import side_labels
from edgeres.data.prepare.cutting import cut
from edgeres.data.prepare.long_tables import held, widened
from edgeres.data.prepare.path_labels import is_path_label, label_key, name_takes, only_conditions
from edgeres.data.prepare.picks import OtherColumnsError, choose
from edgeres.data.prepare.resampling import Timed
from edgeres.data.prepare.sensor_files import joined, sensor_words
from edgeres.data.prepare.subjects import path_subjects
from edgeres.data.prepare.takes import Take, find_takes, is_metadata
from edgeres.data.prepare.tick import seconds_per_tick
from edgeres.data.prepare.tidying import in_order, tidy
from edgeres.data.prepare.verdicts import says_faulty
from edgeres.data.prepare.windows import windows
from edgeres.data.request import Request
from edgeres.data.sources import NoSamplesError, Source, file_source
from edgeres.data.table import Picks, Table


def collect(
    sources: Sequence[Source], request: Request, notes: Notes
) -> tuple[list[Timed], Layout, Notes]:
    """The recordings in `sources`, each at its own rate; their layout; and `notes`, continued."""
    answers = answer_files(sources)
    entries = edge_impulse.entries(sources)
    sides = _label_files(sources, request)
    helpers = {*answers.values(), *(source for source, _ in sides)}
    data = [each for each in sources if each.suffix != ".labels" and each not in helpers]
    if request.label_file:
        data = [each for each in data if not each.is_at(request.label_file)]
    if described := [each for each in data if not is_metadata(each)]:
        for source in filter(is_metadata, data):
            notes.add("Left out, metadata", source.name)
        data = described

    def attempt(words: Sequence[str], notes: Notes) -> tuple[list[Timed], Layout, Notes]:
        apart = entries or request.label == "file"
        takes = list(map(Take.of, data)) if apart else find_takes(data, request.needs.labels, words)
        labelled = side_labels.assign(sides, takes) if request.needs.labels else {}
        collector = _Collector(takes, labelled, request, Formats(request, answers, notes), notes)
        for at, take in enumerate(takes):
            collector.add(at, take, entries.get(take.sources[0].path))
        return *collector.result(), notes

    try:
        return attempt((), copy.deepcopy(notes))
    except OtherColumnsError:
        # Files that have no channel in common may be sensors whose names we do not know.
        if not (words := sensor_words(data, Formats(request, answers, Notes()).tables)):
            raise
    return attempt(words, notes)


def _label_files(sources: Sequence[Source], request: Request) -> list[tuple[Source, Intervals]]:
    found = []
    for source in filter(may_hold_intervals, sources if len(sources) > 1 else ()):
        try:
            found += [(source, each) for each in [read_intervals(source)] if each]
        except NoSamplesError:
            continue
    if request.label_file is None:
        return found if len(found) < len(sources) else []
    source = file_source(request.label_file, request.encoding)
    if (intervals := read_intervals(source, certain=True)) is None:
        raise DataError(f"{source.name} needs the three columns start, end and label")
    return [(source, intervals), *((other, intervals.only([])) for other, _ in found)]


class _Collector:
    """Reads takes one after another. The first settles the channels, unless a model has."""

    def __init__(
        self,
        takes: Sequence[Take],
        labelled: Mapping[Take, Intervals],
        request: Request,
        formats: Formats,
        notes: Notes,
    ) -> None:
        self._request, self._formats, self._notes = request, formats, notes
        like = self._known = request.like
        choice, classes = (
            request.label or (like.label if like else None),
            like.classes if like else (),
        )
        self._naming = name_takes(takes, choice, classes, request.subject_choice)
        if request.needs.conditions and not is_path_label(choice):
            self._naming = only_conditions(self._naming, classes)
        labels = (
            self._naming.labels
            if request.needs.labels and not self._naming.weak
            else [None] * len(takes)
        )
        self._subjects, self._subjects_origin = path_subjects(takes, labels, request.subject_choice)
        self._labelled = labelled
        self._chosen: tuple[object, Picks] | None = None
        self._timed: list[Timed] = []
        self._passed_over: list[str] = []

    def add(self, at: int, take: Take, entry: edge_impulse.Entry | None) -> None:
        first = take.sources[0]
        if entry is not None and not entry.enabled:
            self._notes.add("Left out, disabled in info.labels", first.name)
            return
        try:
            for table in self._tables(take):
                if entry is not None:
                    table = replace(table, label=entry.label, spans=entry.spans, part=entry.part)
                    table = replace(table, tick=1e-3)
                if table.part is None and self._naming.parts[at] is not None:
                    table = replace(table, part=self._naming.parts[at])
                if table.subject:
                    self._subjects_origin = "a column"
                elif self._subjects[at]:
                    table = replace(table, subject=self._subjects[at])
                self._add_table(table, None if entry else at, self._labelled.get(take))
        except NoSamplesError as error:
            if first.given:
                raise
            self._passed_over.append(str(error))
            self._notes.add(error.remark, first.name)

    def result(self) -> tuple[list[Timed], Layout]:
        request, known = self._request, self._known
        if known is None or not self._timed:
            reasons = listing(self._passed_over, 3) or "the files hold none"
            raise DataError(f"found no samples: {reasons}")
        if self._naming.weak and request.needs.classes and not (request.like or request.label):
            self._refuse_numbered_takes()
        if request.like is None and known.label is None and is_path_label(request.label):
            known = replace(known, label=request.label)
        self._settle_subjects()
        return self._timed, known

    def _settle_subjects(self) -> None:
        """One spelling for each subject, and none where they only repeat the classes."""
        pairs = {(each.subject, each.label) for each, _ in self._timed if each.subject}
        spellings: dict[str, str] = {}
        plain = {
            name: spellings.setdefault(label_key(name), name)
            for name in sorted({name for name, _ in pairs})
        }
        if all(label_key(name) == label_key(label or "") for name, label in pairs):
            plain = {}
        if pairs:
            self._timed = [
                (replace(each, subject=plain.get(each.subject or "")), rate)
                for each, rate in self._timed
            ]
        if plain:
            self._notes.add("Subjects", f"{len(spellings):,}, from {self._subjects_origin}")

    def _tables(self, take: Take) -> Iterator[Table]:
        request, notes = self._request, self._notes
        tables: Iterable[Table] = self._formats.tables(take.sources[0])
        if take.sensors:
            known = self._known.channels if self._known and self._known.named else ()
            wanted = (
                (*(request.columns or known), *request.targets) if request.columns or known else ()
            )
            tables = [joined(take, self._formats.tables, request, wanted, notes)]
        for table in tables:
            yield from (
                windows(table, request, self._known, notes)
                or widened(table, request, notes)
                or [table]
            )

    def _picks(self, table: Table) -> Picks:
        # The sequences of one file, and files that look alike, share their columns.
        if self._chosen is None or self._chosen[0] is not table.columns:
            request, known = self._request, self._known
            picks, layout = choose(table, request, known, self._naming.weak, self._notes)
            if known is None or (request.like is None and table.named and not known.named):
                self._known = layout
            self._chosen = table.columns, picks
        return self._chosen[1]

    def _add_table(self, table: Table, at: int | None, intervals: Intervals | None) -> None:
        """`at` is the place of its take, if the take's path may give the label."""
        request, notes, picks = self._request, self._notes, self._picks(table)
        if picks.subject is not None:
            self._subjects_origin = f"the column {table.title(picks.subject)}"
        rows = table.load(picks)
        notes.drop(table, rows.damage, len(rows.values))
        if not len(rows.values):
            return
        rows = held(table, picks, in_order(rows, table, notes), request, notes)
        named = request.label and picks.label is not None  # an empty column that the user chose
        if intervals is not None:
            tick = None if picks.counted else seconds_per_tick(table, picks.clock, rows, None)
            rate = request.rate or table.rate
            rows = replace(
                rows, labels=side_labels.labels_of(rows, intervals, tick, rate, request, notes)
            )
        elif rows.labels and picks.label is not None and any(rows.labels.words):
            notes.add("Labels", table.title(picks.label))
        elif at is not None and not (table.label or table.spans or picks.targets or named):
            table = replace(table, label=self._path_label(table, at, picks))
        rows = tidy(rows, table, picks, request, notes)
        self._timed += cut(table, picks, rows, request, notes)

    def _path_label(self, table: Table, at: int, picks: Picks) -> str | None:
        request, naming = self._request, self._naming
        if table.sheet and request.needs.labels and naming.weak and not request.label:
            telling = request.needs.classes or says_faulty(table.sheet) is not None
            if telling:
                self._notes.add("Labels", "the names of the sheets")
                return table.sheet
        if not request.needs.labels or (naming.weak and not request.needs.classes):
            return None
        if self._labelled and naming.origin == "file names" and not request.label:
            return None  # where other files have intervals, a file's name is no class
        if naming.doubt and not request.needs.conditions and request.like is None:
            raise DataError(naming.doubt)
        if not picks.verdicts:
            self._notes.add("Labels", f"the {naming.origin}")
        return naming.labels[at]

    def _refuse_numbered_takes(self) -> None:
        """Files that differ only in a number, with one recording each, may be of one class."""
        labels = {each.label for each, _ in self._timed}
        groups = {each.group for each, _ in self._timed}
        if len(groups) == len(labels) > 1 and labels <= set(self._naming.labels):
            raise DataError(
                f"the names {listing(sorted(map(str, labels)), 4)} differ only in a number, and "
                "each has one recording; give the folder that holds a folder for each class or, "
                "if these are the classes, say so with --label file"
            )

"""The designs that the search may try: a few shapes, each tuned by one vector of numbers.

A vector of zeros is the best guess before any data is seen, and one unit along an axis is about as
far as good designs for different data sets lie apart.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from edgeres.core.arrays import Array
from edgeres.core.errors import EdgeresError
from edgeres.core.network import POOLED_FEATURES
from edgeres.training.reservoirs import DEEP_KINDS, MAX_DIGITS, DeepReservoir, RoutedReservoir
from edgeres.training.search.trial import Design

KINDS = ("auto", *DEEP_KINDS, "routed", "routed-dense")

_WIDEST_LAYER = 50  # 50 × 50 signs and 50 for the bias
_DEEPEST = 10
_SLOWEST_LEAK = 0.004  # below it, Q15 rounding stops a unit more than 0.4% short of its target

Groups = tuple[tuple[int, ...], ...]


@dataclass(frozen=True)
class Shape:
    """`count` layers, or `count` rings with differing leaks side by side on each of `groups`.

    "delay" has nearly linear rings, for a forecast that rests on a long past.
    """

    family: Literal["deep", "routed", "delay"]
    count: int
    groups: Groups


@dataclass(frozen=True)
class History:
    """The channels that are forecast, and their period in steps, or 1."""

    targets: tuple[int, ...]
    season: int


@dataclass(frozen=True)
class Space:
    kind: str
    units: int
    pooled: bool
    steps: float  # about how many steps a decision rests on
    channels: tuple[int, ...]  # those that are not muted
    groups: Groups | None  # the user's
    features: tuple[str, ...] | None  # the user's
    seed: int
    history: History | None = None  # of a forecast

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise EdgeresError(f"reservoir must be one of {', '.join(KINDS)}; got {self.kind!r}")

    @property
    def dimensions(self) -> int:
        return 7 + (len(POOLED_FEATURES) if self.pooled else 2)

    def shapes(self) -> list[Shape]:
        """The shapes worth a try, the most promising first."""
        together = (self.channels,)
        apart: Groups = tuple((channel,) for channel in self.channels)
        if self.groups:
            kept = (tuple(c for c in group if c in self.channels) for group in self.groups)
            apart = tuple(filter(None, kept))
        rings = max(1, round((6 if self.pooled else 2) / len(apart)))
        routed = [Shape("routed", rings, apart)]
        if self.pooled and len(apart) > 1 and not self.groups:
            routed.append(Shape("routed", max(1, rings // 2), apart + together * len(apart)))
        deep = [Shape("deep", layers, together) for layers in self._depths()]
        if self.kind in DEEP_KINDS:
            shapes = deep
        elif self.kind != "auto" or self.groups:
            shapes = routed
        else:
            banks = [Shape("routed", count, together) for count in (4, 2)]
            shapes = [*deep[:1], banks[0], *routed, *deep[1:], banks[1]]
        if self.history and self.kind in ("auto", "routed") and not self.groups:
            own = tuple(group for group in apart if group[0] in self.history.targets) or apart
            shapes = [Shape("delay", 3, own), Shape("delay", 3, apart), *shapes]
        distinct = dict.fromkeys(map(self._affordable, shapes))
        possible = [shape for shape in distinct if shape.count * len(shape.groups) <= self.units]
        if not possible and (self.groups or self.kind.startswith("routed")):
            if len(apart) > self.units:
                raise EdgeresError(f"{len(apart)} groups of channels need at least as many units")
            return [Shape("routed", 1, apart)]
        return possible or [Shape("deep", 1, together)]

    def design(self, shape: Shape, point: Array, units: int) -> Design:
        """The design at `point`, with at most `units` units, but at least one for each block."""
        knob = _knobs(point)
        if shape.family == "delay":
            return self._delay_lines(shape, point, units)
        if self.pooled:
            fast = min(knob(0, min(0.5, math.sqrt(40 / self.steps)), 0.7), 1.0)
            slow = min(knob(1, 3 / self.steps, 1.0), fast)
            forgetting, scale, bias = knob(2, 0.13, 0.8), knob(3, 0.35, 0.9), knob(4, 0.2, 0.9)
            onward = knob(5, 1.6, 0.6)
        else:
            fast, slow = min(knob(0, 0.85, 0.5), 1.0), min(knob(1, 0.5, 0.9), 1.0)
            forgetting, scale, bias = knob(2, 0.25, 0.8), knob(3, 0.07, 1.4), knob(4, 0.3, 0.9)
            onward = knob(5, 1.5, 1.0)
        blocks = shape.count * len(shape.groups)
        size = max(1, units // blocks)
        # Each block's place from the fastest, 0, to the slowest, 1.
        places = _places(shape)
        leaks = tuple(_tidy(max(fast ** (1 - at) * slow**at, _SLOWEST_LEAK)) for at in places)
        biases = tuple(_tidy(min(bias * knob(6, 1, 0.7) ** (2 * at - 1), 3)) for at in places)
        tilt = 1.0 if self.pooled else knob(8, 1, 0.5)
        radii = tuple(_radius(forgetting * tilt ** (2 * at - 1)) for at in places)
        radius = radii if len(set(radii)) > 1 else radii[0]
        features = self.features or self._features(point[7:])
        if shape.family == "deep":
            kind = self.kind if self.kind in DEEP_KINDS else "ring-pi"
            size = min(size, self._widest(shape)) if kind == "ring-pi" else size
            scalings = (scale / math.sqrt(len(self.channels)), onward / math.sqrt(size))
            first, later = (_tidy(min(each, 8)) for each in scalings)
            deep = DeepReservoir(
                blocks, size, radius, first, later, leaks, biases, kind, self.channels, self.seed
            )
            return Design(deep, features)
        groups = tuple(group for group in shape.groups for _ in range(shape.count))
        dense = self.kind == "routed-dense"
        tilt = 1.0 if dense else knob(5, 1, 0.8)
        scales = tuple(
            _tidy(min(scale * tilt ** (2 * at - 1) / math.sqrt(len(group)), 8))
            for at, group in zip(places, groups, strict=True)
        )
        coupling = _tidy(min(knob(5, 0.1, 1.2), 1) / math.sqrt(size * blocks)) if dense else 0.0
        kind = "dense" if dense else "ring-pi"
        routed = RoutedReservoir(
            size, radius, scales, coupling, leaks, biases, kind, groups, self.seed
        )
        return Design(routed, features)

    def smallest(self) -> Design:
        """One unit for each block that there must be, and one kind of feature."""
        routed = self.groups or self.kind.startswith("routed")
        groups = self.shapes()[0].groups if routed else (self.channels,)
        own = replace(self, features=self.features or (("change",) if self.pooled else ("state",)))
        shape = Shape("routed" if routed else "deep", 1, groups)
        return own.design(shape, np.zeros(self.dimensions), 1)

    def _delay_lines(self, shape: Shape, point: Array, units: int) -> Design:
        """A long, a short and a slow ring for each target, and a short one for each other channel.

        A ring as long as whole seasons adds each season onto those before it, so a few dozen
        units hold the average course of many seasons.
        """
        assert self.history is not None
        knob, season = _knobs(point), self.history.season
        targets = [each for (each,) in shape.groups if each in self.history.targets]
        others = [each for (each,) in shape.groups if each not in targets]
        share = units / (len(targets) + len(others) / 6)
        short, slow = max(1, min(int(share / 8), 12)), max(1, min(int(share / 14), 6))
        long = max(1, min(int(share) - short - slow, MAX_DIGITS // 2))
        long -= long % season if long >= season else 0
        # Each ring: its units, the share that it forgets a step, its input scaling and its leak.
        brief = (short, knob(2, 0.3, 0.5), knob(3, 0.02, 0.7), min(knob(0, 0.8, 0.3), 1.0))
        lasting = (slow, knob(8, 0.5, 0.3), knob(5, 0.02, 0.7), min(knob(1, 0.03, 0.7), 1.0))
        seasonal = (long, knob(4, 0.4 / long, 0.5), knob(6, 0.003, 0.7), 1.0)
        rings = [((channel,), *ring) for channel in targets for ring in (seasonal, brief, lasting)]
        rings += [((channel,), *brief) for channel in others]
        groups, sizes, forgetting, scales, leaks = zip(*rings, strict=True)
        radius, scales = tuple(map(_radius, forgetting)), tuple(map(_tidy, scales))
        leaks = tuple(_tidy(max(leak, _SLOWEST_LEAK)) for leak in leaks)
        routed = RoutedReservoir(sizes, radius, scales, 0.0, leaks, groups=groups)
        return Design(routed, self.features or ("state", "input"))

    def _features(self, point: Array) -> tuple[str, ...]:
        if not self.pooled:
            return ("state", "square", "input") if point[0] > -1 else ("state", "input")
        above = point - np.array([-0.7, -0.7, -1.3, -1.0])
        kept = (above > 0) | (above == above.max())
        return tuple(name for name, keep in zip(POOLED_FEATURES, kept, strict=True) if keep)

    def _depths(self) -> list[int]:
        if self.kind in DEEP_KINDS and self.kind != "ring-pi":
            return [1, 2, 4]
        least = max(2, -(-self.units // _WIDEST_LAYER))
        deep = [least, least + 2] if least <= _DEEPEST or self.kind == "ring-pi" else []
        if self.pooled:
            return deep if self.kind == "auto" else [*deep, 1]
        return [*deep[:1], *(least + 1 for _ in deep[:1]), *deep[1:], 1]

    def _widest(self, shape: Shape) -> int:
        """The most units a block can have within the limit on digits."""
        widest = max(1, MAX_DIGITS // (max(map(len, shape.groups)) + 1))
        return min(widest, _WIDEST_LAYER) if shape.family == "deep" and shape.count > 1 else widest

    def _affordable(self, shape: Shape) -> Shape:
        """The same with more and smaller rings, if its own would need too many digits."""
        if shape.family != "routed" or self.kind == "routed-dense":
            return shape
        count = -(-self.units // (len(shape.groups) * self._widest(shape)))
        return Shape("routed", max(count, shape.count), shape.groups)


def _knobs(point: Array) -> Callable[[int, float, float], float]:
    def knob(axis: int, guess: float, stride: float) -> float:
        return guess * math.exp(stride * min(max(point[axis], -4), 4))

    return knob


def _places(shape: Shape) -> list[float]:
    """Blocks that read the same channels are spread evenly; a lone one lies near the fast end."""
    groups = [group for group in shape.groups for _ in range(shape.count)]
    return [
        groups[:index].count(group) / (groups.count(group) - 1) if groups.count(group) > 1 else 0.25
        for index, group in enumerate(groups)
    ]


def _radius(forgetting: float) -> float:
    """Below a radius of 1 a ring forgets its starting state and its rounding errors, always."""
    return _tidy(1 - min(max(forgetting, 0.005), 0.95))


def _tidy(value: float) -> float:
    """Three digits: a design can then be printed and typed in again exactly."""
    return float(f"{value:.3g}")

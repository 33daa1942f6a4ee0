"""Budgets."""


def budget_for(*a, **k):
    return lambda build, units: build(units)

"""Budgets."""


def budget_for(*a):
    return lambda build, units: build(units)

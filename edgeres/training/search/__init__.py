"""Choosing a reservoir: the designs, their trials, and the budget that they must fit."""

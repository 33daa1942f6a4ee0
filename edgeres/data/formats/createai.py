"""The data samples of micro:bit CreateAI: a list of actions, each with its recordings."""

from typing import Any

import numpy as np

from edgeres.core.errors import DataError
from edgeres.core.limits import MAX_CHANNELS, check_limit
from edgeres.data.sources import Source
from edgeres.data.table import Table, array_table, number_columns


def createai_tables(source: Source, document: Any) -> list[Table]:
    """The recordings in a JSON `document`; none if it is of another kind."""
    actions = document.get("data", document.get("actions")) if type(document) is dict else document
    if type(actions) is not list or not all(type(a) is dict and "recordings" in a for a in actions):
        return []
    tables: list[Table] = []
    try:
        for action in actions:
            for axes in (recording["data"] for recording in action["recordings"]):
                values = np.array(list(axes.values()), dtype=np.float64).reshape(len(axes), -1).T
                table = array_table(
                    source.name, values, number_columns(list(axes)), named=True,
                    label=str(action["name"]), case=len(tables) + 1,
                )  # fmt: skip
                tables.append(table)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise DataError(
            f"{source.name}: each action needs a name, and each recording x, y and z of one "
            "length; download the data samples again"
        ) from None
    for table in tables:
        check_limit(len(table.columns), MAX_CHANNELS, f"channels in {source.name}")
    return tables

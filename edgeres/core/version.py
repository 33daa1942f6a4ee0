"""The version of edgeres. Exports are stamped with it."""

VERSION = "0.2.0"

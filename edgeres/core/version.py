"""The version of edgeres. Exports are stamped with it."""

VERSION = "0.1.0"

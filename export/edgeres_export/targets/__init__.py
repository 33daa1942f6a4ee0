"""The chips, their toolchains and their emulators."""

"""What many tests share."""

import os

import pytest


def require(present, what):
    """Skip for want of `what` on a user's machine; in CI, where all is installed, fail."""
    if present:
        return
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing")
    pytest.skip(f"{what} is missing")

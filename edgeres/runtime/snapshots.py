"""A stream's state as plain bytes: a tag, a checksum, the model's fingerprint, and JSON."""

import hashlib
import json
from typing import Any

from edgeres.core.errors import DataError

_TAG = b"edgeres state 1\n"
_DIGEST_BYTES = 32


def seal(identity: bytes, fields: dict[str, Any]) -> bytes:
    """`identity` is 32 bytes that stand for the model."""
    body = identity + json.dumps(fields, separators=(",", ":")).encode()
    return _TAG + _digest(body) + body


def unseal(identity: bytes, saved: bytes) -> dict[str, Any]:
    if not saved.startswith(_TAG):
        raise DataError("this is not a state that a stream of this release saved; start afresh")
    checksum, body = saved[len(_TAG) :][:_DIGEST_BYTES], saved[len(_TAG) + _DIGEST_BYTES :]
    if _digest(body) != checksum:
        raise DataError("the saved state is cut off or altered; start afresh")
    if body[:_DIGEST_BYTES] != identity:
        raise DataError(
            "the state was saved by another model, export or precision; use that, or start afresh"
        )
    fields: dict[str, Any] = json.loads(body[_DIGEST_BYTES:])
    return fields


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()

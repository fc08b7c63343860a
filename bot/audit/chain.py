"""How records are hashed. Each hash covers the record and the hash before it."""

import hashlib
import hmac
from collections.abc import Sequence
from dataclasses import dataclass

import msgspec

GENESIS = "0" * 64
HASHED = ("seq", "time", "event", "actor", "cluster", "channel", "object", "scopes", "details")
_CHECKPOINT_DIGITS = 24


def fingerprint(values: Sequence[object], key: bytes | None) -> str:
    content = msgspec.json.encode(values)
    return hmac.digest(key, content, "sha256").hex() if key else hashlib.sha256(content).hexdigest()


@dataclass(frozen=True)
class Head:
    seq: int = 0
    hash: str = GENESIS

    def seal(self, key: bytes | None) -> str:
        """Without the key, a head cannot be set back to an earlier record."""
        return fingerprint(("head", self.seq, self.hash), key)

    def __str__(self) -> str:
        return f"{self.seq}:{self.hash[:_CHECKPOINT_DIGITS]}"

"""What travels with a request and is no argument of its tool."""

from dataclasses import dataclass

from reach_router.core.errors import InputError

_LONGEST_KEY = 200


@dataclass(frozen=True)
class Envelope:
    """A request's idempotency key, trace context, hop count and deadline."""

    idempotency_key: str | None = None
    traceparent: str | None = None
    hops: int = 0  # how often other Reaches have handed the request on
    deadline: float | None = None  # of its plan, by `time.monotonic`
    all_rows: bool = False  # for a lookup, to which `result.maxItems` would hide a namesake

    def __post_init__(self) -> None:
        key = self.idempotency_key
        if key is not None and not (isinstance(key, str) and 0 < len(key) <= _LONGEST_KEY):
            raise InputError(f"an idempotency key must be text of 1 to {_LONGEST_KEY} characters")
        if not isinstance(self.traceparent, str | None):
            raise InputError(f"traceparent must be text, not {type(self.traceparent).__name__}")
        if not isinstance(self.hops, int) or self.hops < 0:
            raise InputError(f"hops must be a whole number from 0 up, not {self.hops!r}")


PLAIN = Envelope()

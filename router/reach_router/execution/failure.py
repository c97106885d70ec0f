"""How a call fails, on its way to becoming a `Result`."""

import errno

from reach_router.core.decision import ErrorCode

_PASSING = ("network", "timeout", "overloaded", "rate_limited")
_EXHAUSTED = (errno.EMFILE, errno.ENFILE, errno.ENOBUFS, errno.ENOMEM, errno.EAGAIN)


class CallFailed(Exception):
    """A call has failed, with one of the error codes.

    `refused` promises that the call had no effect.

    `detail` is in the downstream's own words, which may quote data that the caller must not see.
    """

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        *,
        detail: str = "",
        retry_after: float | None = None,
        refused: bool = False,
    ) -> None:
        super().__init__(message)
        self.code = code
        self.detail = detail
        self.retry_after = retry_after
        self.refused = refused

    @property
    def may_pass(self) -> bool:
        """Whether the same call could fare better later."""
        return self.code in _PASSING


def key_ended() -> CallFailed:
    return CallFailed("forbidden", "the key that asked for this call is revoked or has expired", refused=True)


def exhaustion(error: BaseException) -> CallFailed | None:
    """Where this machine has run out of something, which is no fault of the network or the tool."""
    if isinstance(error, OSError) and error.errno in _EXHAUSTED:
        return CallFailed(
            "overloaded", f"Reach has met a limit of its machine: {error.strerror}", retry_after=1
        )
    return None

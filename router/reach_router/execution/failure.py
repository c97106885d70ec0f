"""How a call fails, on its way to becoming a `Result`."""

from reach_router.decision import ErrorCode

_PASSING = ("network", "timeout", "overloaded", "rate_limited")


class CallFailed(Exception):
    """`refused` promises that the call had no effect.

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

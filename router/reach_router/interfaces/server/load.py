"""How many requests a server takes at a time."""

import asyncio
from collections import Counter

_LIGHT_USE = 64  # a key with under a 64th of the limit in progress may use the reserve
_RESERVE = 4  # a quarter of the limit, on top of it
_REFUSALS_A_SECOND = 200
_LONGEST_PAUSE_SECONDS = 1.0


class Load:
    """The requests in progress. A full server keeps a little room for agents that have few of them."""

    def __init__(self) -> None:
        self.total = 0
        self._refusing = 0
        self._by_key: Counter[str] = Counter()

    def enter(self, key_id: str, most: int) -> bool:
        if self.total >= most and (
            self._by_key[key_id] >= most // _LIGHT_USE or self.total >= most + most // _RESERVE
        ):
            return False
        self.total += 1
        self._by_key[key_id] += 1
        return True

    def leave(self, key_id: str) -> None:
        self.total -= 1
        self._by_key[key_id] -= 1

    async def pace_refusal(self) -> None:
        """A few are refused at once. A crowd would come back at once, and refusing would take all the CPU."""
        self._refusing += 1
        try:
            await asyncio.sleep(min(self._refusing / _REFUSALS_A_SECOND, _LONGEST_PAUSE_SECONDS))
        finally:
            self._refusing -= 1

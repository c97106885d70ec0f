"""How many requests a server takes at a time."""

import asyncio
from collections import Counter

_REFUSALS_A_SECOND = 200
_LONGEST_PAUSE_SECONDS = 1.0


class Load:
    """The requests in progress. A full server keeps a little room for agents that have few of them."""

    def __init__(self) -> None:
        self.total = 0
        self._refusing = 0
        self._by_key: Counter[str] = Counter()

    def enter(self, key_id: str, most: int) -> bool:
        if self.total >= most and (self._by_key[key_id] >= most // 64 or self.total >= most + most // 4):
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

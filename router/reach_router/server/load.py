"""How many requests a server takes at a time."""

from collections import Counter


class Load:
    """The requests in progress. A full server keeps a little room for agents that have few of them."""

    def __init__(self) -> None:
        self.total = 0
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

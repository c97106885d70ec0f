"""The encoder passes of one request. Each is made when it is first needed, and only once."""

from reach_router.language.request import Request
from reach_router.matching.network import network
from reach_router.matching.network.network import Parse
from reach_router.matching.retrieval.encoding import Encoder, Encoding


class Passes:
    """A request, with whatever has been encoded of it."""

    def __init__(self, request: Request, encoder: Encoder, made: dict[str, Encoding] | None = None) -> None:
        self.whole = request
        self._encoder = encoder
        self._made = made or {}
        self._request: Request | None = None
        self._parse: Parse | None = None

    # Not `cached_property`, which in Python 3.11 would make all threads wait for one.
    @property
    def request(self) -> Request:
        """As binding reads it."""
        self._request = self._request or self.whole.abridged()
        return self._request

    def encode(self, text: str) -> Encoding:
        """Ranking reads a request without its literals, and a tagger as it is. Often those are the same."""
        if text not in self._made:
            self._made[text] = self._encoder.encode(text)
        return self._made[text]

    @property
    def parse(self) -> Parse:
        self._parse = self._parse or network.parse(self.request)
        return self._parse

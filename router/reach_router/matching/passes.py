"""The encoder passes of one request. Each is made when it is first needed, and only once."""

from reach_router.language.request import Request
from reach_router.matching.network import network
from reach_router.matching.network.network import Parse
from reach_router.matching.retrieval.encoding import Encoder, Encoding


class Passes:
    """A request, with whatever has been encoded of it."""

    def __init__(self, request: Request, encoder: Encoder, made: dict[str, Encoding] | None = None) -> None:
        self.request = request
        self._encoder = encoder
        self._made = made or {}
        self._parse: Parse | None = None

    def encode(self, text: str) -> Encoding:
        """Ranking reads a request without its literals, and a tagger as it is. Often those are the same."""
        if text not in self._made:
            self._made[text] = self._encoder.encode(text)
        return self._made[text]

    @property
    def parse(self) -> Parse:
        self._parse = self._parse or network.parse(self.request)
        return self._parse

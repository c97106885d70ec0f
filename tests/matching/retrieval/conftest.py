import pytest

from reach_router.catalog.catalog import Catalog
from reach_router.catalog.tool import Tool
from reach_router.core.settings import EncoderSettings
from reach_router.language.literals import find_literals
from reach_router.language.text import Text
from reach_router.matching.retrieval.encoders import load_encoder
from reach_router.matching.retrieval.retriever import Retriever

GYM = {
    "class.book": (
        "Book a place in a fitness class. 预约健身课程。",
        ["book yoga for member 2041", "reserve a spot in spinning tomorrow", "给会员 310 预约瑜伽课"],
    ),
    "class.cancel": (
        "Cancel a class booking. 取消课程预约。",
        ["cancel booking 7712", "drop my pilates booking", "取消预约 9034"],
    ),
    "class.list": (
        "List the classes on the timetable. 查询课程表。",
        ["which classes are on today", "show the timetable for friday", "明天有哪些课"],
    ),
    "card.enable": (
        "Enable a member's entry card. 启用门禁卡。",
        ["enable card 5521", "turn entry card 118 back on", "启用门禁卡 640"],
    ),
    "card.disable": (
        "Disable a member's entry card. 停用门禁卡。",
        ["disable card 5521", "block the lost entry card 118", "停用门禁卡 640"],
    ),
    "invoice.create": (
        "Create an invoice for a member. 为会员开发票。",
        [
            "invoice member 2041 for 60",
            "create an invoice of 45 for member 87",
            "给会员 310 开一张 200 元的发票",
        ],
    ),
    "invoice.list": (
        "List a member's invoices. 查询会员的发票。",
        ["list invoices of member 2041", "any unpaid invoices for member 87", "查一下会员 310 的发票"],
    ),
}


class CountingEncoder:
    """The real encoder, keeping a list of what it is asked to encode."""

    def __init__(self, encoder):
        self._encoder = encoder
        self.fingerprint = encoder.fingerprint
        self.texts = []

    def encode(self, text, role="query"):
        self.texts.append(text)
        return self._encoder.encode(text, role)


@pytest.fixture(scope="session")
def encoder():
    return load_encoder(EncoderSettings())


@pytest.fixture
def counting(encoder):
    return lambda: CountingEncoder(encoder)


@pytest.fixture
def gym():
    return [
        {"tool": name, "description": description, "examples": list(examples)}
        | {"effect": "read" if name.endswith("list") else "write"}
        for name, (description, examples) in GYM.items()
    ]


@pytest.fixture
def build(encoder):
    def build(tools, cache_dir=None, previous=None, encoder=encoder, meanings=None):
        catalog = Catalog({tool["tool"]: Tool.model_validate(tool) for tool in tools}, meanings or {})
        return Retriever.build(catalog, encoder, cache_dir, previous)

    return build


@pytest.fixture
def rank(encoder):
    def rank(retriever, request, top_n=5, encoder=encoder):
        text = Text(request)
        query = retriever.query(text, find_literals(text))
        return retriever.rank(query, encoder.encode(query.encoded), top_n)

    return rank

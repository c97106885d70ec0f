import pytest

from reach_router import ProjectError
from reach_router.catalog.kinds import kind_of, noun_of
from reach_router.catalog.lookups import proposed_lookups
from reach_router.catalog.project import project_in_memory
from reach_router.catalog.tool import Tool


def tool(name, *parameters, returns=(), required=(), **more):
    rows = {"type": "array", "items": {"properties": {field: {} for field in returns}}}
    schema = {"properties": {one: {} for one in parameters}, "required": list(required)}
    listing = {"effect": "read", "outputSchema": {"properties": {"items": rows}}} if returns else {}
    return {"tool": name, "description": "d", "parameters": schema} | listing | more


def catalog(tools, lookups=()):
    return project_in_memory(tools, (), (), None, lookups=lookups).draft.finish()


CUSTOMERS = tool("customer.list", returns=["id", "name"])
ARCHIVE = tool("customer.archive", "customer_id")
ENTRY = {"parameter": "customer_id", "from": "customer.list", "match": "name", "value": "id"}


@pytest.mark.parametrize(
    "name",
    [
        "deal.list",
        "crm.list_deals",
        "deal.set_stage",
        "getDealById",
        "list_customer_deals",
        "crm_deals_update",
        "deals.get",
        "update_deal_stage",
        "crm.get_deal",
        "deal_create",
        "createSalesDeal",
        "deal.win",
        "get_deal_details",
    ],
)
def test_what_a_tool_is_about(name):
    assert noun_of(Tool.model_validate(tool(name, "stage"))) == "deal"


def test_one_kind_under_many_names():
    get = Tool.model_validate(tool("company.get"))
    assert {str(kind_of(name, get)) for name in ("id", "companyIds", "parent_company_id", "company.id")} == {
        "company id"
    }
    assert str(kind_of("code", get)) == "company code"


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"from": "customer.lst"}, "did you mean 'customer.list'"),
        ({"from": "customer.archive"}, "runs only a read"),
        ({"parameter": "customerid"}, "no tool has the parameter 'customerid'"),
        ({"tool": "deal.*"}, "deal.*"),
        ({"search": "q"}, "customer.list has no parameter 'q'"),
        ({"match": "title"}, "leave out 'title'"),
        ({"match": []}, "match"),
    ],
)
def test_a_broken_entry_names_its_cause(change, cause):
    with pytest.raises(ProjectError, match=cause):
        catalog([CUSTOMERS | {"result": {"fields": ["id", "name"]}}, ARCHIVE], [ENTRY | change])


def test_the_narrower_entry_holds():
    narrow = ENTRY | {"tool": "customer.archive", "match": "alias"}
    served = catalog([CUSTOMERS, ARCHIVE, tool("deal.list", "customer_id")], [narrow, ENTRY]).lookups
    assert {name: own["customer_id"].match for name, own in served.items()} == {
        "customer.archive": ("alias",),
        "deal.list": ("name",),
    }


@pytest.mark.parametrize(
    ("tools", "expected"),
    [
        ([CUSTOMERS, ARCHIVE], [ENTRY]),
        ([CUSTOMERS, tool("customer.get", "id")], [ENTRY | {"tool": "customer.get", "parameter": "id"}]),
        ([tool("customer.list", "q", "page", returns=["id", "name"]), ARCHIVE], [ENTRY | {"search": "q"}]),
        (
            [tool("customer.list", returns=["id", "firstName", "lastName"]), ARCHIVE],
            [ENTRY | {"match": ["firstName", "lastName"]}],
        ),
        ([tool("customer.list", returns=["id", "city"]), ARCHIVE], []),
        ([CUSTOMERS | {"effect": "write"}, ARCHIVE], []),
        ([tool("customer.list", "region", required=["region"], returns=["id", "name"]), ARCHIVE], []),
        ([tool("crm.list_customers", returns=["id", "name"]), tool("billing.charge", "customer_id")], []),
    ],
)
def test_a_lookup_is_proposed_only_where_it_is_plain(tools, expected):
    assert proposed_lookups(list(catalog(tools)), {}) == expected
    served = catalog(tools, expected)
    assert proposed_lookups(list(served), served.lookups) == []

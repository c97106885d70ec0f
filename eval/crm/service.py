"""A small CRM with invented data, whose API takes ids where people say names."""

from copy import deepcopy
from typing import Annotated, Any, Literal

from fastapi import Body, FastAPI, HTTPException, Path, Query
from pydantic import BaseModel, Field

Stage = Literal["open", "negotiation", "won", "lost"]


class Customer(BaseModel):
    id: int
    name: str
    archived: bool = False


class Deal(BaseModel):
    id: int
    customer_id: int
    title: str
    amount: float
    stage: Stage = "open"
    owner_id: int | None = None


class Contact(BaseModel):
    id: int
    customer_id: int
    first_name: str
    last_name: str


class User(BaseModel):
    id: int
    name: str


class NewDeal(BaseModel):
    customer_id: int = Field(description="The customer that the deal is with")
    title: str = Field(description="Name of the deal")
    amount: float = Field(description="Value in dollars")


_CUSTOMERS = [
    "Acme Corp", "Globex", "Initech", "Brightwater Mills", "Northwind Traders", "Northwind Logistics",
    "Café Lumière", "Stark & Sons Ltd", "Studio 54", "Umbrella Health", "Vandelay Industries",
    "O'Hara Freight", "华信科技有限公司", "远景物流", "远景传媒", "蓝海医药", "星辰教育集团", "大成建材",
]  # fmt: skip
_DEALS = [
    (1, "Acme renewal", 48_000), (1, "Warehouse scanners", 12_500), (2, "Globex pilot", 9_000),
    (3, "Printer fleet", 22_000), (4, "Spring campaign", 5_400), (5, "Support plan", 7_200),
    (10, "Support plan", 15_000), (11, "Latex import", 31_000), (13, "智慧园区一期", 300_000),
    (13, "数据平台", 120_000), (14, "冷链改造", 86_000), (16, "年度续约", 64_000),
]  # fmt: skip
_CONTACTS = [
    (1, "Maria", "Okafor"), (1, "Tom", "Lindqvist"), (2, "Hank", "Scorpio"), (3, "Tom", "Becker"),
    (10, "Priya", "Raman"), (13, "晓彤", "周"), (14, "建国", "李"),
]  # fmt: skip
_USERS = ["Dana Whitfield", "Omar Haddad", "Lena Fischer", "王芳", "陈志强"]
_SEED: dict[str, list[Any]] = {
    "customer": [Customer(id=n, name=name) for n, name in enumerate(_CUSTOMERS, 1)],
    "deal": [Deal(id=n, customer_id=c, title=t, amount=a) for n, (c, t, a) in enumerate(_DEALS, 101)],
    "contact": [
        Contact(id=n, customer_id=c, first_name=first, last_name=last)
        for n, (c, first, last) in enumerate(_CONTACTS, 201)
    ],
    "user": [User(id=n, name=name) for n, name in enumerate(_USERS, 301)],
}

CustomerId = Annotated[int, Path(description="The customer's id")]
DealId = Annotated[int, Path(description="The deal's id")]
OfCustomer = Annotated[int | None, Query(description="Only those of this customer")]

app = FastAPI(title="CRM", generate_unique_id_function=lambda route: route.name)
rows: dict[str, list[Any]] = deepcopy(_SEED)


def reset() -> None:
    rows.update(deepcopy(_SEED))


def _one(kind: str, wanted: int) -> Any:
    for row in rows[kind]:
        if row.id == wanted:
            return row
    raise HTTPException(404, f"there is no {kind} {wanted}")


@app.get("/customers", summary="List all customers")
def list_customers() -> list[Customer]:
    return rows["customer"]


@app.get("/customers/{customer_id}", summary="Show one customer")
def get_customer(customer_id: CustomerId) -> Customer:
    return _one("customer", customer_id)


@app.post("/customers", summary="Create a customer")
def create_customer(name: Annotated[str, Body(embed=True, description="Name of the company")]) -> Customer:
    rows["customer"].append(Customer(id=rows["customer"][-1].id + 1, name=name))
    return rows["customer"][-1]


@app.post("/customers/{customer_id}/archive", summary="Archive a customer")
def archive_customer(customer_id: CustomerId) -> Customer:
    _one("customer", customer_id).archived = True
    return _one("customer", customer_id)


@app.post("/customers/{customer_id}/notes", summary="Add a note to a customer")
def add_note(
    customer_id: CustomerId, text: Annotated[str, Body(embed=True, description="The note")]
) -> Customer:
    return _one("customer", customer_id)


@app.get("/deals", summary="List deals, by customer or stage")
def list_deals(customer_id: OfCustomer = None, stage: Stage | None = None) -> list[Deal]:
    return [
        one for one in rows["deal"] if customer_id in (None, one.customer_id) and stage in (None, one.stage)
    ]


@app.get("/deals/{deal_id}", summary="Show one deal")
def get_deal(deal_id: DealId) -> Deal:
    return _one("deal", deal_id)


@app.post("/deals", summary="Open a new deal for a customer")
def create_deal(new: NewDeal) -> Deal:
    _one("customer", new.customer_id)
    rows["deal"].append(Deal(id=rows["deal"][-1].id + 1, **new.model_dump()))
    return rows["deal"][-1]


@app.put("/deals/{deal_id}/stage", summary="Move a deal to a stage, or mark it as won or lost")
def set_deal_stage(deal_id: DealId, stage: Annotated[Stage, Body(embed=True)]) -> Deal:
    _one("deal", deal_id).stage = stage
    return _one("deal", deal_id)


@app.put("/deals/{deal_id}/owner", summary="Assign a deal to a user")
def assign_deal(
    deal_id: DealId, user_id: Annotated[int, Body(embed=True, description="The new owner")]
) -> Deal:
    _one("deal", deal_id).owner_id = _one("user", user_id).id
    return _one("deal", deal_id)


@app.get("/contacts", summary="List contacts")
def list_contacts(customer_id: OfCustomer = None) -> list[Contact]:
    return [one for one in rows["contact"] if customer_id in (None, one.customer_id)]


@app.delete("/contacts/{contact_id}", summary="Delete a contact")
def delete_contact(contact_id: Annotated[int, Path(description="The contact's id")]) -> Contact:
    rows["contact"].remove(contact := _one("contact", contact_id))
    return contact


@app.get("/users", summary="List the users on the sales team")
def list_users() -> list[User]:
    return rows["user"]

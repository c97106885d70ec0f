"""Templates, examples and feedback in the database, each tenant's apart."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel
from sqlalchemy import ColumnElement, Connection, Row, Table, delete, func, insert, select, update

from reach_router.catalog.tool import Example, Tool
from reach_router.routing.learning.template import Gap, Template, schema_digest, stored_template
from reach_router.storage.database import Database, insert_if_absent
from reach_router.storage.tables import as_utc, cases, examples, feedback, templates, tenants

State = Literal["candidate", "pending", "active", "retired"]

SUCCESSES_NEEDED = 2
FEEDBACK_KEPT = 20_000
CASES_KEPT = 5_000  # of one agent
# A request waits for each refit, and one more example changes little once there are many.
_GROWTH_BETWEEN_REFITS = 0.2
_MOST_BETWEEN_REFITS = 50


class TemplateProposal(BaseModel):
    """What else a lesson brings, once a curator approves its template."""

    agent: str
    example: Example | None = None
    displaces: list[str] = []


class TemplateCase(BaseModel):
    """One request that was followed by a yes or a call. Its wording is kept only as a digest."""

    meaning: str
    gaps: list[Gap]


class TemplateRecord(NamedTuple):
    """A stored template, with its state and its use."""

    template: Template
    state: State
    taught: bool  # by feedback, not by successes alone
    successes: int
    used_at: datetime
    agents: dict[str, int]  # where nobody has confirmed it, the successes of each
    proposal: TemplateProposal | None


class LearnedExample(NamedTuple):
    """An example that feedback added to a tool."""

    tool: str
    schema_digest: str
    agent: str
    example: Example


class TemplateStore:
    """One tenant's rows, within one transaction."""

    def __init__(self, connection: Connection, tenant: str) -> None:
        self._connection = connection
        self._tenant = tenant
        # What routing must now see: each template that became active or, as `None`, ceased to be.
        self.changes: dict[str, Template | None] = {}
        self.examples_changed = False
        self.revision = self._run(select(tenants.c.revision).where(self._own(tenants))).scalar() or 0

    def records(self, *, state: State | None = None, shape: str | None = None) -> list[TemplateRecord]:
        query = select(templates).where(self._own(templates)).order_by(templates.c.used_at.desc())
        query = query.where(templates.c.state == state) if state else query
        query = query.where(templates.c.shape == shape) if shape else query
        return list(map(_record, self._run(query)))

    def record(self, template_id: str) -> TemplateRecord | None:
        row = self._run(select(templates).where(self._template(template_id))).first()
        return _record(row) if row else None

    def put(
        self,
        template: Template,
        state: State,
        *,
        taught: bool,
        successes: int,
        agents: dict[str, int] | None = None,
        proposal: TemplateProposal | None = None,
    ) -> None:
        self._discard(template.id)
        row = {
            "tenant": self._tenant,
            "id": template.id,
            "shape": template.shape,
            "definition": template.model_dump(mode="json", exclude_defaults=True),
            "state": state,
            "taught": taught,
            "successes": successes,
            "used_at": datetime.now(UTC),
            "agents": agents,
            "proposal": proposal and proposal.model_dump(mode="json"),
        }
        self._connection.execute(insert(templates), row)
        if state == "active":
            self.changes[template.id] = _serving(template, taught, agents or {})

    def count_use(self, template_id: str) -> None:
        used = {"successes": templates.c.successes + 1, "used_at": datetime.now(UTC)}
        live = self._template(template_id) & (templates.c.state != "retired")
        self._run(update(templates).where(live).values(used))

    def retire(self, template_id: str) -> bool:
        """The row stays, so that further successes do not bring the template back."""
        live = self._template(template_id) & (templates.c.state != "retired")
        retired = bool(self._run(update(templates).where(live).values(state="retired")).rowcount)
        if retired:
            self.changes[template_id] = None
        return retired

    def remove(self, template_id: str) -> None:
        self._discard(template_id)
        self.drop_examples(template=template_id)

    def trim(self, most: int, newest: str) -> None:
        """Candidates go first and what feedback taught last, the least recently used of each."""
        count = self._run(select(func.count()).where(self._own(templates))).scalar_one()
        if count > most:
            others = select(templates.c.id).where(self._own(templates), templates.c.id != newest)
            order = templates.c.taught, templates.c.state != "candidate", templates.c.used_at
            for template_id in self._run(others.order_by(*order).limit(count - most)).scalars().all():
                self._discard(template_id)

    def examples(self, most: int) -> list[LearnedExample]:
        """Those that routing uses: of each tool, the newest `most` up to its last refit."""
        rows = self._run(select(examples).where(self._own(examples)).order_by(examples.c.ordinal)).all()
        refits = {tool: _last_refit(last) for tool, last in {row.tool: row.ordinal for row in rows}.items()}
        return [
            LearnedExample(
                row.tool, row.schema_digest, row.agent, Example(text=row.text, arguments=row.arguments)
            )
            for row in rows
            if refits[row.tool] - most < row.ordinal <= refits[row.tool]
        ]

    def add_example(self, tool: Tool, example: Example, agent: str, template: str | None, most: int) -> None:
        row: dict[str, Any] = {
            "tool": tool.id,
            "schema_digest": schema_digest(tool),
            "arguments": example.arguments,
        }
        same_text = select(*(examples.c[name] for name in row)).where(self._own(examples))
        if row in self._run(same_text.where(examples.c.text == example.text)).mappings().all():
            return
        self.drop_examples(text=example.text)
        of_tool = self._own(examples) & (examples.c.tool == tool.id)
        ordinal = (self._run(select(func.max(examples.c.ordinal)).where(of_tool)).scalar() or 0) + 1
        row |= {"tenant": self._tenant, "ordinal": ordinal, "agent": agent, "template": template}
        self._connection.execute(insert(examples), row | {"text": example.text})
        if _last_refit(ordinal) == ordinal:
            self._run(delete(examples).where(of_tool, examples.c.ordinal <= ordinal - most))
            self.examples_changed = True

    def drop_examples(self, **having: str) -> None:
        conditions = (examples.c[name] == value for name, value in having.items())
        dropped = self._run(delete(examples).where(self._own(examples), *conditions)).rowcount
        self.examples_changed |= bool(dropped)

    def add_case(
        self, agent: str, request_id: str, shape: str, case: TemplateCase, most: int
    ) -> list[TemplateCase]:
        """In place of that request's earlier one. Returns the agent's `most` newest of this wording."""
        own, now = self._own(cases) & (cases.c.agent == agent), datetime.now(UTC)
        self._run(delete(cases).where(own, cases.c.request_id == request_id))
        row = {"tenant": self._tenant, "agent": agent, "request_id": request_id, "shape": shape}
        self._run(insert(cases).values(**row, created_at=now, definition=case.model_dump(mode="json")))
        newest = select(cases.c.created_at).where(own).order_by(cases.c.created_at.desc())
        oldest_kept = newest.offset(CASES_KEPT - 1).limit(1).scalar_subquery()
        self._run(delete(cases).where(own, cases.c.created_at < oldest_kept))
        alike = newest.with_only_columns(cases.c.definition).where(cases.c.shape == shape).limit(most)
        return list(map(TemplateCase.model_validate, self._run(alike).scalars()))

    def drop_cases(self, shape: str, agent: str) -> None:
        self._run(delete(cases).where(self._own(cases), cases.c.agent == agent, cases.c.shape == shape))

    def log_feedback(self, **row: Any) -> None:
        row |= {"tenant": self._tenant, "created_at": datetime.now(UTC)}
        self._connection.execute(insert(feedback), row)
        newest = select(feedback.c.id).where(self._own(feedback)).order_by(feedback.c.id.desc())
        oldest_kept = newest.offset(FEEDBACK_KEPT - 1).limit(1).scalar_subquery()
        self._run(delete(feedback).where(self._own(feedback), feedback.c.id < oldest_kept))

    def _discard(self, template_id: str) -> None:
        gone = self._run(delete(templates).where(self._template(template_id)).returning(templates.c.state))
        if gone.scalar() == "active":
            self.changes[template_id] = None

    def _own(self, table: Table) -> ColumnElement[bool]:
        return table.c.tenant == self._tenant

    def _template(self, template_id: str) -> ColumnElement[bool]:
        return self._own(templates) & (templates.c.id == template_id)

    def _run(self, statement: Any) -> Any:
        return self._connection.execute(statement)


@contextmanager
def reading(database: Database, tenant: str) -> Iterator[TemplateStore]:
    with database.transaction() as connection:
        yield TemplateStore(connection, tenant)


@contextmanager
def editing(database: Database, tenant: str, *, durable: bool) -> Iterator[TemplateStore]:
    """The tenant's revision rises with each change that routing must see, in whichever process."""
    with database.transaction(durable=durable) as connection:
        own = update(tenants).where(tenants.c.tenant == tenant)
        # Writing first takes the lock, so that no other process edits between our reads and writes.
        if not connection.execute(own.values(revision=tenants.c.revision)).rowcount:
            insert_if_absent(connection, tenants, {"tenant": tenant, "revision": 0})
            connection.execute(own.values(revision=tenants.c.revision))
        store = TemplateStore(connection, tenant)
        yield store
        if store.changes or store.examples_changed:
            store.revision += 1
            connection.execute(own.values(revision=store.revision))


def _record(row: Row[Any]) -> TemplateRecord:
    agents, proposal = row.agents or {}, row.proposal and TemplateProposal.model_validate(row.proposal)
    template = _serving(stored_template(row.definition), row.taught, agents)
    return TemplateRecord(
        template, row.state, row.taught, row.successes, as_utc(row.used_at), agents, proposal
    )


def _serving(template: Template, taught: bool, agents: dict[str, int]) -> Template:
    earned = frozenset(agent for agent, successes in agents.items() if successes >= SUCCESSES_NEEDED)
    return template.model_copy(update={"agents": None if taught else earned})


def _last_refit(examples_seen: int) -> int:
    """A tool's models are refitted for each of its first examples, and then ever more seldom."""
    refit = 0
    while True:
        step = max(1, min(int(refit * _GROWTH_BETWEEN_REFITS), _MOST_BETWEEN_REFITS))
        if refit + step > examples_seen:
            return refit
        refit += step

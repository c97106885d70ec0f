"""Whom an unconfirmed template serves, and the lessons that wait for a curator."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("templates", sa.Column("agents", sa.JSON))
    op.add_column("templates", sa.Column("proposal", sa.JSON))
    # Whose successes they were is not on record: take the agents for whom a request became such a call.
    connection = op.get_bind()
    asked = "SELECT DISTINCT tenant, tool, agent FROM audit WHERE action = 'ask' AND outcome = 'ok'"
    askers: dict[tuple[str, str | None], list[str]] = {}
    for tenant, tool, agent in connection.exec_driver_sql(asked):
        askers.setdefault((tenant, tool), []).append(agent)
    templates = sa.Table("templates", sa.MetaData(), autoload_with=connection)
    for row in connection.execute(sa.select(templates).where(templates.c.taught == sa.false())).all():
        tool = None if "plan" in row.definition else row.definition["tool"]
        agents = dict.fromkeys(askers.get((row.tenant, tool), ()), row.successes)
        connection.execute(sa.update(templates).filter_by(tenant=row.tenant, id=row.id).values(agents=agents))

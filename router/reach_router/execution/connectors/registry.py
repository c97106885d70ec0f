"""Finding a connector by its `type`. Each is imported on first use."""

from importlib.metadata import entry_points
from pkgutil import resolve_name

from reach_router.catalog.tool import CONNECTORS, ENTRY_POINTS
from reach_router.execution.connectors.base import Connector, missing_extra
from reach_router.execution.failure import CallFailed

_WITH_AN_EXTRA = {"grpc": "gRPC", "kafka": "Kafka"}  # which has the connector's name


def new_connector(kind: str) -> Connector:
    if kind in CONNECTORS:
        reference = f"{__package__}.{kind}:{kind.title()}Connector"
    else:
        installed = {point.name: point.value for point in entry_points(group=ENTRY_POINTS)}
        if kind not in installed:
            known = ", ".join(sorted({*CONNECTORS, *installed}))
            raise CallFailed(
                "protocol", f"no {kind!r} connector is installed; there are {known}", refused=True
            )
        reference = installed[kind]
    try:
        connector = resolve_name(reference)()
    except Exception as error:
        if isinstance(error, ModuleNotFoundError) and kind in _WITH_AN_EXTRA:
            raise missing_extra(_WITH_AN_EXTRA[kind], kind) from error
        cause = f"{type(error).__name__}: {error}"
        raise CallFailed(
            "protocol", f"the {kind!r} connector cannot be loaded: {cause}", refused=True
        ) from error
    if not isinstance(connector, Connector):
        raise CallFailed("protocol", f"{reference} is not a subclass of Connector", refused=True)
    return connector

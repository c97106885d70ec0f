"""Opening a channel to a gRPC server."""

from pathlib import Path

import grpc

from reach_router.core.connection_settings import GrpcEndpoint, TlsFiles
from reach_router.core.errors import InputError

Metadata = list[tuple[str, str]]

_OPTIONS = {
    # Also the "transparent" ones, by which gRPC resends a call whose stream was refused.
    "grpc.enable_retries": 0,
    "grpc.service_config_disable_resolution": 1,  # a DNS record must not set policies or limits
    "grpc.enable_http_proxy": 0,
    "grpc.use_local_subchannel_pool": 1,  # or a new channel would inherit a failed one's backoff
    "grpc.client_idle_timeout_ms": 30_000,  # before a NAT forgets it, which would leave a write in doubt
    "grpc.primary_user_agent": "reach-router",
}


def open_channel(endpoint: GrpcEndpoint, folder: Path, max_bytes: int) -> grpc.aio.Channel:
    """It connects on first use. Raises `InputError` for a TLS file that cannot be read."""
    target = f"dns:///{endpoint.servers[0]}"  # or a host named `unix` would be a local socket
    options = [*_OPTIONS.items(), ("grpc.max_receive_message_length", min(max_bytes, 2**31 - 1))]
    if not endpoint.secure:
        return grpc.aio.insecure_channel(target, options)
    files = endpoint.tls or TlsFiles()
    ca, key, cert = (_pem(folder, name) if name else None for name in (files.ca, files.key, files.cert))
    return grpc.aio.secure_channel(target, grpc.ssl_channel_credentials(ca, key, cert), options)


def _pem(folder: Path, name: str) -> bytes:
    try:
        content = (folder / Path(name).expanduser()).read_bytes()
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}") from None
    if b"-----BEGIN " not in content:
        raise InputError(f"{name} is not a PEM file")
    return content[content.index(b"-----BEGIN ") :]

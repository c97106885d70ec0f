"""An HTTP client for a server that the settings name."""

import ssl
from pathlib import Path

import httpx2

from reach_router.core.errors import StorageError
from reach_router.core.remote_settings import RemoteSettings

_CONNECT_SECONDS = 2


def open_client(settings: RemoteSettings, section: str, folder: Path, seconds: float) -> httpx2.Client:
    """It follows no redirect and uses no proxy, so a credential goes only where it was meant to."""
    authority, certificate, key = (
        folder / Path(name).expanduser() if name else None
        for name in (settings.ca_file, settings.cert_file, settings.key_file)
    )
    at_fault = "ca_file"
    try:
        context = ssl.create_default_context(cafile=authority)
        if certificate:
            at_fault = "cert_file, or its key,"
            context.load_cert_chain(certificate, key, password="")  # or OpenSSL would prompt for one
    except OSError as error:
        raise StorageError(f"{section}.{at_fault} cannot be used: {error.strerror}") from None
    timeout = httpx2.Timeout(seconds, connect=_CONNECT_SECONDS)
    return httpx2.Client(verify=context, timeout=timeout, trust_env=False)

"""Which addresses a run may fetch from. Nothing here touches the network."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import Rights

_GLOBAL_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons count the first as global. The second is Azure's service for its own machines.
_ALSO_PRIVATE = (ip_network("192.0.0.0/24"), ip_network("168.63.129.16/32"))
# Proxies such as Clash answer every lookup from this range, so such an answer says nothing about the host.
_PLACEHOLDERS = ip_network("198.18.0.0/15")
_LOCAL_DOMAINS = (".localhost", ".local", ".localdomain", ".internal", ".lan", ".home", ".corp", ".home.arpa")


class NotGranted(UserError):
    """The run may not reach this host. `grant` is the value of --allow-host that would allow it."""

    def __init__(self, cause: str, host: str, port: int) -> None:
        super().__init__(cause, "Do not try to reach it another way.")
        name = f"[{host}]" if ":" in host else host
        self.grant = name if port in (80, 443) else f"{name}:{port}"


def is_public(written: str) -> bool:
    address = ip_address(written)
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        if carried is None:
            return address in _GLOBAL_UNICAST and address.is_global
        address = carried
    return address.is_global and not address.is_multicast and not any(address in each for each in _ALSO_PRIVATE)


def check_host(rights: Rights, host: str, port: int) -> None:
    """Raise unless the run may reach this host. Call it before the lookup, which is itself a message to the host."""
    if not (rights.web or rights.grants_host(host, port)):
        raise NotGranted(f"{host}, port {port}, is not among this run's hosts, and it has no --allow-web.", host, port)


def check_addresses(rights: Rights, host: str, port: int, addresses: Sequence[str], *, proxied: bool = False) -> None:
    """Raise if the host is private and the run has no grant for it.

    `addresses` are all that the lookup gave. Behind a proxy there may be none, and then only the name is judged.
    """
    check_host(rights, host, port)
    if rights.grants_host(host, port):
        return
    known = [each for each in addresses if not (proxied and _is_name(host) and ip_address(each) in _PLACEHOLDERS)]
    name = host.lower().rstrip(".")
    if private := next((each for each in known if not is_public(each)), None):
        cause = f"{host} is a private address." if private == host else f"{host} has the private address {private}."
    elif not known and ("." not in name or name.endswith(_LOCAL_DOMAINS) or not _is_name(name)):
        cause = f"{host} is not a public name."
    else:
        return
    raise NotGranted(cause, host, port)


def _is_name(host: str) -> bool:
    """Whether the host is a name and not an address.

    An address has many spellings, such as 0x7f.1, but no top-level domain begins with a digit.
    """
    return ":" not in host and host.rstrip(".").rpartition(".")[2][:1].isalpha()

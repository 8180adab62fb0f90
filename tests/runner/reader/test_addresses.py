"""The rule as a pure function. No address here is ever contacted."""

from ipaddress import IPv6Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.rights import Rights
from openclaw_cli.runner.reader.addresses import NotGranted, check_addresses, check_host, is_public

WEB = Rights(allow_web=True)
PUBLIC = "93.184.216.34"
PRIVATE = """127.0.0.1 127.9.9.9 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.169.254 100.100.100.200 192.0.0.192
168.63.129.16 198.18.0.1 224.0.0.1 255.255.255.255 :: ::1 fe80::1%eth0 fc00::1 fd00:ec2::254 fec0::1 ff0e::1 ::10.0.0.1
2001:db8::1 2001::1 64:ff9b:1::1"""


@pytest.mark.parametrize("address", PRIVATE.split())
def test_one_private_address_among_a_names_addresses_refuses_it(address):
    with pytest.raises(NotGranted) as refusal:
        check_addresses(WEB, "news.example", 443, [PUBLIC, address])
    assert address in refusal.value.cause and refusal.value.grant == "news.example"
    check_addresses(Rights(allow_hosts=("news.example",)), "NEWS.example.", 443, [address])


@pytest.mark.parametrize("address", [PUBLIC, "172.32.0.1", "2606:4700::1111"])
def test_a_public_address_passes(address):
    assert is_public(address)
    check_addresses(Rights(allow_network=True), "news.example", 443, [address])


@given(st.ip_addresses(v=4) | st.ip_addresses(network="10.0.0.0/8") | st.ip_addresses(network="169.254.0.0/16"))
def test_an_ipv4_address_inside_an_ipv6_one_is_judged_as_itself(address):
    for wrapped in (f"::ffff:{address}", f"64:ff9b::{address}", IPv6Address(0x2002 << 112 | int(address) << 80)):
        assert is_public(str(wrapped)) == is_public(str(address))


def test_a_grant_covers_its_host_and_port_only():
    rights = Rights(allow_hosts=("nas.lan:8080",))
    check_host(rights, "nas.lan", 8080)
    for host, port in (("nas.lan", 22), ("www.nas.lan", 8080), ("news.example", 443)):
        with pytest.raises(NotGranted) as refusal:
            check_host(rights, host, port)
        assert "--allow-web" in refusal.value.cause
        check_host(Rights(allow_hosts=(refusal.value.grant,)), host, port)


@pytest.mark.parametrize(
    ("host", "addresses"),
    [("wiki", []), ("db.Internal.", []), ("0x7f.1", []), ("a.example", ["10.0.0.1"]), ("198.18.0.1", ["198.18.0.1"])],
)
def test_behind_a_proxy_what_is_known_to_be_private_is_refused(host, addresses):
    with pytest.raises(NotGranted):
        check_addresses(WEB, host, 80, addresses, proxied=True)
    for unknown in ([], ["198.18.0.7"]):
        check_addresses(WEB, "news.example", 80, unknown, proxied=True)

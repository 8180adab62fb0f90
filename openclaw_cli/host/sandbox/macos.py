"""The profile for sandbox-exec. Everything is denied unless listed, and of two rules the later one holds."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from openclaw_cli.host.sandbox.bounds import Bounds, Checkout
from openclaw_cli.host.sandbox.git import HISTORY_FOLDERS, POSITION_FILES

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/System/Library", "/System/Cryptexes", "/System/Volumes/Preboot/Cryptexes"),
    *("/Library/Apple", "/Library/Developer", "/Library/Frameworks", "/Applications/Xcode.app", "/opt/homebrew"),
    *("/opt/local", "/nix/store", "/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select"),
    *("/private/etc/ssl", "/dev/fd"),
)
_FILES = (
    *("/", "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/private/var/db/xcode_select_link"),
    *(f"/private/etc/{name}" for name in ("passwd", "group", "hosts", "localtime", "protocols", "services")),
)
_NETWORK = """\
(allow network-outbound (remote ip) (literal "/private/var/run/mDNSResponder"))
(allow network-bind network-inbound (local ip))
(allow system-socket)
(allow file-read* (literal "/private/var/run/resolv.conf"))
(allow mach-lookup (global-name "com.apple.dnssd.service") (global-name "com.apple.trustd.agent")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.SystemConfiguration.DNSConfiguration"))\
"""


def _rule(head: str, kind: str, paths: Iterable[str | Path]) -> str:
    """Write a rule for these paths. With no paths it is empty, since a rule without a filter applies to every path."""
    quoted = (str(path).replace("\\", "\\\\").replace('"', '\\"') for path in paths)
    filters = " ".join(f'({kind} "{path}")' for path in quoted)
    return f"({head} {filters})" if filters else ""


def system_profile(*, network: bool) -> str:
    rules = [
        "(version 1)",
        "(deny default)",
        "(allow process-fork process-exec file-read-metadata)",
        "(allow signal process-info* (target same-sandbox))",
        # Not every sysctl: kern.procargs2 would show the gateway's environment.
        '(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "kern.os") (sysctl-name "kern.version")'
        ' (sysctl-name "kern.hostname") (sysctl-name "kern.argmax") (sysctl-name "kern.usrstack64"))',
        '(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))',
        _rule("allow file-read* file-map-executable", "subpath", SYSTEM),
        _rule("allow file-read*", "literal", _FILES),
        '(allow file-write-data (literal "/dev/null") (subpath "/dev/fd"))',
    ]
    return "\n".join([*rules, _NETWORK] if network else rules)


def profile(bounds: Bounds, scratch: Path) -> str:
    return "\n".join([system_profile(network=bounds.network), *filter(None, _rules(bounds, scratch))])


def _rules(bounds: Bounds, scratch: Path) -> Iterator[str]:
    around = [path for path in bounds.private if bounds.workdir.is_relative_to(path)]
    yield _rule("allow file-read* file-map-executable", "subpath", bounds.readable.values())
    yield _rule("allow file-read* file-write*", "subpath", bounds.kept.values())
    yield _rule("deny file-read-data file-write*", "subpath", around)
    yield _rule("allow file-read-data file-read* file-map-executable", "subpath", [bounds.visible])
    if bounds.writable:
        yield _rule("allow file-write*", "subpath", [bounds.root])
    if checkout := bounds.checkout:
        yield _rule("allow file-read*", "subpath", [checkout.common_dir])
        yield _rule("deny file-write*", "subpath", [checkout.root / ".git", checkout.common_dir, *bounds.frozen])
        if bounds.writable:
            yield from _git_rules(checkout)
    hidden = [path for path in bounds.private if path not in around]
    yield _rule("deny file-read-data file-read* file-write*", "subpath", hidden)
    yield _rule("allow file-read-data file-read* file-map-executable", "subpath", bounds.opened)
    yield _rule("deny file-write-unlink", "literal", sorted({bounds.root, *bounds.pinned()}))
    yield _rule("allow file-read-data file-read* file-write*", "subpath", [scratch])
    if bounds.world.home:
        yield _rule("allow file-read-data file-read* file-write* file-map-executable", "subpath", [bounds.world.home])
        yield _rule("deny file-write-unlink", "literal", [bounds.world.home])


def _git_rules(checkout: Checkout) -> Iterator[str]:
    own, common = checkout.git.git_dir, checkout.common_dir
    files = [own / f"{name}{ending}" for name in POSITION_FILES for ending in ("", ".lock")]
    shared = ("objects",) if checkout.is_ours else HISTORY_FOLDERS
    yield _rule("allow file-write*", "literal", [*files, common / "packed-refs.lock"])
    yield _rule("allow file-write*", "prefix", [own / "next-index-", own / "index.stash."])
    yield _rule("allow file-write*", "subpath", [own / "logs", own / "reftable", *(common / name for name in shared)])
    if checkout.is_ours:
        yield _rule("deny file-write*", "subpath", [common / "objects" / "info", common / "objects" / "pack"])

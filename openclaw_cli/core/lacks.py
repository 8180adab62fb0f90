"""What a machine can lack that makes many runs fail alike, and how to tell so from what a program wrote."""

from typing import Literal

Lack = Literal["disk", "network", "sandbox"]

# The words of the C library, and of curl, git, ssh, wget, apt, Node and SQLite. All are in lower case.
# The Chinese ones, simplified and traditional, are from the catalogues of glibc and wget.
_SIGNS: dict[Lack, tuple[str, ...]] = {
    "disk": (
        "no space left on device", "disk quota exceeded", "disc quota exceeded", "database or disk is full",
        "设备上没有空间", "超出磁盘限额", "裝置上已無多餘空間", "磁碟配額已滿",
    ),
    "network": (
        "network is unreachable", "network is down", "temporary failure in name resolution", "nodename nor servname",
        "could not resolve host", "unable to resolve host address", "temporary failure resolving", "eai_again",
        "网络不可达", "网络已关闭", "域名解析暂时失败", "无法解析主机地址",
        "無法接觸網路", "網路停擺", "解析名稱時發生暫時性錯誤", "無法解析主機位址",
    ),
}  # fmt: skip
_LAST_LINES = 3  # tar and rsync end with a line or two of their own
_LAST_CHARS = 4_000


def lack_in(complaint: str) -> Lack | None:
    """What the system's error, or the end of a failed program's stderr, says is lacking."""
    end = "\n".join(complaint[-_LAST_CHARS:].strip().splitlines()[-_LAST_LINES:]).lower()
    return next((lack for lack, signs in _SIGNS.items() if any(sign in end for sign in signs)), None)

"""A small machine with a real systemd, in namespaces and a control group of its own.

Its root is an empty folder in memory with this machine's /usr, read-only. It has no devices, no network but loopback,
and starts only the units that are named here.
"""

import contextlib
import json
import os
import shlex
import signal
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.gateway import eventually

USER, UID, HOME = "owner", 4242, "/home/owner"
PYTHON = os.path.realpath(sys.executable)
LIBRARIES, SHARED = "/opt/libraries", "/opt/shared"

_ETC = {
    "passwd": f"root:x:0:0::/root:/bin/sh\nmessagebus:x:100:100::/:/bin/false\n{USER}:x:{UID}:{UID}::{HOME}:/bin/sh\n",
    "group": f"root:x:0:\nmessagebus:x:100:\n{USER}:x:{UID}:\n",
    "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files\n",
    "hosts": "127.0.0.1 localhost\n",
    "machine-id": "0123456789abcdef0123456789abcdef\n",
    "pam.d/systemd-user": "account required pam_permit.so\nsession optional pam_systemd.so\n",
    "pam.d/other": "account required pam_deny.so\n",
    "systemd/system/test.target": "[Unit]\nWants=systemd-journald.service dbus.service systemd-logind.service\n",
    "systemd/journald.conf": "[Journal]\nReadKMsg=no\nAudit=no\n",
}
_MASKED = ("systemd-journald-audit.socket", "modprobe@.service", "systemd-remount-fs.service", "tmp.mount")
_DROPPED = ("SYS_BOOT", "SYS_TIME", "SYS_MODULE", "SYS_RAWIO", "MKNOD", "SYSLOG", "AUDIT_CONTROL", "AUDIT_READ")


def own_control_group():
    """This process's folder in the unified hierarchy, or None if it cannot make a group there."""
    mounts = (line.split() for line in Path("/proc/self/mounts").read_text().splitlines())
    top = next((fields[1] for fields in mounts if fields[2] == "cgroup2"), None)
    own = next((line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line[:3] == "0::"), None)
    return Path(top + own) if top and own and os.access(top + own, os.W_OK) else None


class Machine:
    """Its /home, its /var and `shared` last from one boot to the next."""

    def __init__(self, folder):
        self.shared = folder / "shared"
        self._folder = folder
        self._group = own_control_group() / f"openclaw-test-{os.getpid()}"
        self._process = self._init = None
        for name, text in _ETC.items():
            (folder / "etc" / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / "etc" / name).write_text(text)
        for unit in _MASKED:
            (folder / "etc/systemd/system" / unit).symlink_to("/dev/null")
        for name in (HOME[1:], "var/lib/systemd", "var/log/journal", "var/tmp", "shared"):
            (folder / name).mkdir(parents=True)
        os.chown(folder / HOME[1:], UID, UID)

    def path(self, inside):
        """A file of /home or /var, as it is reached from outside."""
        return self._folder / inside.lstrip("/")

    def _layout(self):
        yield "--ro-bind", "/usr", "/usr"
        for name in ("/bin", "/sbin", "/lib", "/lib64"):
            yield ("--symlink", os.readlink(name), name) if os.path.islink(name) else ("--ro-bind-try", name, name)
        for wanted in Path("/usr/lib/systemd").glob("*/*.wants"):
            yield "--tmpfs", wanted
        for generators in Path("/usr/lib/systemd").glob("*-generators"):
            yield "--tmpfs", generators
        for name in ("etc", "home", "var"):
            yield "--bind", self._folder / name, f"/{name}"
        for name in ("/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release"):
            yield "--ro-bind-try", name, name
        yield "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev"
        yield "--tmpfs", "/run", "--perms", "1777", "--tmpfs", "/tmp"
        yield "--tmpfs", "/sys", "--dir", "/sys/fs", "--bind", self._group, "/sys/fs/cgroup", "--remount-ro", "/sys"
        readable = {LIBRARIES: sysconfig.get_path("purelib"), SHARED: self.shared}
        for inside, outside in (readable | {os.path.realpath(sys.base_prefix): sys.base_prefix}).items():
            if not Path(inside).is_relative_to("/usr"):
                yield "--dir", Path(inside).parent, "--ro-bind", outside, inside

    def boot(self):
        self._group.mkdir()
        line = [
            *("sh", "-c", 'echo $$ > "$0/cgroup.procs" && exec "$@"', self._group),
            *("bwrap", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup"),
            *("--as-pid-1", "--die-with-parent", "--new-session", "--info-fd", "1", "--cap-add", "ALL"),
            *(word for name in _DROPPED for word in ("--cap-drop", f"CAP_{name}")),
            *(word for words in self._layout() for word in words),
            *("--clearenv", "--setenv", "container", "other"),
            *("sh", "-c", "exec /usr/lib/systemd/systemd --unit=test.target > /dev/null"),
        ]
        self._process = subprocess.Popen(line, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
        with self._process.stdout as told:
            self._init = json.load(told)["child-pid"]
        eventually(lambda: self.as_root("systemctl is-active test.target", check=False).returncode == 0)

    def cut_power(self):
        """Kill the machine's first process, and with it every other."""
        if self._process:
            if self._init and self._process.poll() is None:
                os.kill(self._init, signal.SIGKILL)
            self._process.wait(30)
            self._process = self._init = None
        if self._group.exists():
            eventually(lambda: "populated 0" in (self._group / "cgroup.events").read_text())
            for folder, _, _ in os.walk(self._group, topdown=False):
                with contextlib.suppress(FileNotFoundError):
                    os.rmdir(folder)

    def _entering(self, script, uid, variables):
        settings = (f"{name}={value}" for name, value in variables.items())
        enter = ["nsenter", f"--target={self._init}", "--all", f"--setuid={uid}", f"--setgid={uid}"]
        return [*enter, "env", "-i", "LANG=C.UTF-8", *settings, "sh", "-ec", f"cd; {script}"]

    def as_root(self, script, check=True):
        return _run(self._entering(script, 0, {"HOME": "/", "PATH": "/usr/bin:/bin"}), check)

    def command(self, script):
        """The command line that runs a script as the machine's user."""
        path = f"{HOME}/venv/bin:/usr/bin:/bin"
        return self._entering(script, UID, {"HOME": HOME, "PATH": path, "XDG_RUNTIME_DIR": f"/run/user/{UID}"})

    def run(self, script, check=True):
        return _run(self.command(script), check)

    def openclaw(self, *arguments):
        return json.loads(self.run(shlex.join(["openclaw", *arguments, "--json"]), check=False).stdout)


def _run(line, check):
    done = subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=150)
    assert not (check and done.returncode), f"{line[-1]}\n{done.stdout}{done.stderr}"
    return done

"""A real IMAP server on loopback, with one user whose mail is in a temporary folder."""

import contextlib
import grp
import imaplib
import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import NamedTuple

from tests.support.gateway import eventually

USER, PASSWORD = "me@mail.test", 'sésame"42'


class Dovecot(NamedTuple):
    port: int  # plain, with STARTTLS
    tls_port: int
    certificate: Path

    def client(self):
        client = imaplib.IMAP4("127.0.0.1", self.port)
        client.authenticate("PLAIN", lambda _: f"\0{USER}\0{PASSWORD}".encode())
        return client

    @property
    def config(self):
        """The table channels.email."""
        return {"imapHost": "127.0.0.1", "imapPort": self.port, "user": USER, "password": PASSWORD, "security": "none"}

    def deliver(self, subject):
        with self.client() as client:
            client.append("INBOX", None, None, f"From: a@mail.test\r\nSubject: {subject}\r\n\r\nHello\r\n".encode())


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _version_settings(program, root):
    """The settings whose names changed in Dovecot 2.4."""
    if subprocess.check_output([program, "--version"], text=True).startswith("2.3"):
        return f"""
mail_location = maildir:~/Maildir
ssl_cert = <{root}/cert.pem
ssl_key = <{root}/key.pem
passdb {{\n driver = passwd-file\n args = {root}/users\n}}
userdb {{\n driver = passwd-file\n args = {root}/users\n}}
"""
    return f"""dovecot_config_version = 2.4.0
dovecot_storage_version = 2.4.0
mail_driver = maildir
mail_path = ~/Maildir
ssl_server_cert_file = {root}/cert.pem
ssl_server_key_file = {root}/key.pem
passdb passwd-file {{\n passwd_file_path = {root}/users\n}}
userdb passwd-file {{\n passwd_file_path = {root}/users\n}}
"""


def installed():
    return shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")


@contextlib.contextmanager
def dovecot():
    program = installed()
    assert program, "Install Dovecot: sudo apt install dovecot-imapd"
    user = pwd.getpwuid(os.getuid()) if os.getuid() else pwd.getpwnam("nobody")  # it keeps no mail as root
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        root.chmod(0o755)
        (root / "home").mkdir()
        os.chown(root / "home", user.pw_uid, user.pw_gid)
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=mail.test -addext subjectAltName=IP:127.0.0.1"
        files = ["-out", root / "cert.pem", "-keyout", root / "key.pem"]
        subprocess.run([*make.split(), *files], check=True, capture_output=True)
        (root / "users").write_text(f"{USER}:{{PLAIN}}{PASSWORD}:{user.pw_uid}:{user.pw_gid}::{root}/home\n")
        server = Dovecot(free_port(), free_port(), root / "cert.pem")
        (root / "conf").write_text(f"""{_version_settings(program, root)}
base_dir = {root}/run
state_dir = {root}/state
log_path = {root}/log
protocols = imap
listen = 127.0.0.1
auth_failure_delay = 0
first_valid_uid = 1
default_login_user = {user.pw_name}
default_internal_user = {user.pw_name}
default_internal_group = {grp.getgrgid(user.pw_gid).gr_name}
service anvil {{\n chroot =\n unix_listener anvil-auth-penalty {{\n mode = 0\n }}\n}}
service imap-login {{
 chroot =
 inet_listener imap {{\n port = {server.port}\n }}
 inet_listener imaps {{\n port = {server.tls_port}\n ssl = yes\n }}
}}
""")
        with subprocess.Popen([program, "-F", "-c", root / "conf"]) as process:
            try:
                eventually(lambda: listens(server.port))
                yield server
            finally:
                process.terminate()

"""Why something could not be read."""

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.lacks import Lack


class Unreadable(UserError):
    """`transient` says that a later try may succeed. `page` is the start of a server's error page, and untrusted."""

    def __init__(
        self, cause: str, remedy: str = "", *, transient: bool = False, page: str = "", lack: Lack | None = None
    ) -> None:
        super().__init__(cause, remedy, lack=lack)
        self.transient = transient
        self.page = page

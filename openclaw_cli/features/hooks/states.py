"""Lifecycle hooks as a person sees them: what lies on disk, joined with what is enabled."""

from pathlib import Path

import msgspec

from openclaw_cli.config.front_matter import in_words
from openclaw_cli.config.settings import Settings
from openclaw_cli.core.errors import UserError, did_you_mean
from openclaw_cli.features.hooks.folders import HookFolder, find_hooks
from openclaw_cli.outbox.tables import hook_calls
from openclaw_cli.outbox.tables.hook_calls import EnabledHook
from openclaw_cli.store.database import Tx


class HookState(msgspec.Struct, frozen=True):
    name: str
    folder: HookFolder | None  # None for an enabled hook whose folder is gone
    enabled: EnabledHook | None

    @property
    def problem(self) -> str | None:
        """Why it cannot run from this process, enabled or not."""
        if not self.folder:
            return f"Its folder is gone. Put it back, or run: openclaw hooks disable {self.name}"
        return self.folder.problem or in_words(self.folder.missing)

    @property
    def will_run(self) -> bool:
        return bool(self.enabled) and not self.problem


def on_disk(settings: Settings) -> list[HookFolder]:
    return find_hooks(settings.paths.hooks, settings.written)


def listed(tx: Tx, settings: Settings) -> list[HookState]:
    return joined(tx, on_disk(settings))


def joined(tx: Tx, folders: list[HookFolder]) -> list[HookState]:
    """Join the hooks' folders with their rows in the store. Of two folders with one name, the first is the hook."""
    enabled = {hook.name: hook for hook in hook_calls.enabled(tx)}
    found = [HookState(folder.name, folder, enabled.pop(folder.name, None)) for folder in folders]
    return found + [HookState(name, None, hook) for name, hook in enabled.items()]


def find(tx: Tx, settings: Settings, name: str) -> HookState:
    """Find a hook by its name, or else by its name or folder in any letter case."""
    states = listed(tx, settings)
    found = [each for each in states if each.name == name]
    found += [each for each in states if each.name.casefold() == name.casefold()]
    found += [each for each in states if each.folder and Path(each.folder.path).name.casefold() == name.casefold()]
    if not found:
        advice = did_you_mean(name, (each.name for each in states)) or f"Hooks are folders in {settings.paths.hooks}"
        raise UserError(f"There is no hook {name!r}.", advice)
    return found[0]


def enable(tx: Tx, state: HookState) -> None:
    """Enable a hook. Only a broken folder is refused, since what it requires may exist where the gateway runs."""
    if not state.folder or state.folder.problem:
        raise UserError(f"The hook {state.name} cannot run.", state.problem or "")
    if not hook_calls.get(tx, state.name):
        hook_calls.enable(tx, EnabledHook(state.name))


def disable(tx: Tx, state: HookState) -> None:
    hook_calls.disable(tx, state.name)

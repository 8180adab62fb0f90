"""What a worktree holds that its base does not, and bringing that into the user's checkout."""

import contextlib
import hashlib
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from openclaw_cli.config.drafts import draft_folder
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.text import one_line, plural, printable, well_formed
from openclaw_cli.host.git import lfs, submodules
from openclaw_cli.host.git.command import Git, as_fields, fields, make_commit
from openclaw_cli.host.guarded_files import open_regular

_NO_SUBMODULES = "--ignore-submodules=all"
_DEPENDENCIES = re.compile(
    r"[\t/]([^/]*\.lockb?|[^/]*-lock\.(json|yaml)|package\.json|pyproject\.toml|requirements[^/]*\.txt|Cargo\.toml"
    r"|go\.(mod|sum)|Gemfile|composer\.json)$"
)
_SAMPLE_BYTES = 8000  # as much as git looks at

# What the operator's commands left in a worktree. A folder, named with its slash, is left out whole. A file has its
# header from `diff-tree --raw`, and is left out for as long as it stays as the command left it. But one that the
# base has goes along with any other change, since the work and its check were done with it.
Leftovers = Mapping[str, str]


def name_some(files: Iterable[str], limit: int) -> str:
    names = sorted(files)
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(one_line(name, 120) for name in names[:limit]) + more


@contextlib.contextmanager
def _on_a_copy(real: Git, *, keep_objects: bool = False) -> Iterator[tuple[Git, Path]]:
    """The same tree with a throwaway index and object store, so that looking changes nothing."""
    with draft_folder() as scratch:
        (scratch / "objects" / "info").mkdir(parents=True)
        objects = real.common_dir / "objects"
        (scratch / "objects" / "info" / "alternates").write_bytes(os.fsencode(objects))
        if (real.git_dir / "index").is_file():
            shutil.copy2(real.git_dir / "index", scratch / "index")
        git = real.with_variables(GIT_INDEX_FILE=f"{scratch}/index")
        if not keep_objects:
            git = git.with_variables(GIT_OBJECT_DIRECTORY=f"{scratch}/objects")
        yield git, scratch


@contextlib.contextmanager
def changes_since(base: str, worktree: Git, leftovers: Leftovers, *, to_commit: bool = False) -> Iterator["Changes"]:
    with _on_a_copy(worktree, keep_objects=to_commit) as (git, scratch):
        yield Changes(base, git, scratch, leftovers)


class Changes:
    """A worktree's changes: committed, uncommitted and untracked alike. Ignored files and leftovers are left out."""

    def __init__(self, base: str, git: Git, scratch: Path, leftovers: Leftovers) -> None:
        self._leftovers = leftovers
        self.base, self._git, self._scratch = base, git, scratch
        self._listings: dict[tuple[str, str], str] = {}  # by tree and format
        self.in_submodules: dict[str, str] = {}  # as `headers`, for the files there
        self.nested = self._stage_everything()  # repositories inside, whose content no patch can carry
        self.tree = self.whole_tree = git("write-tree")  # the second has the leftover files too
        if leftovers:
            self._drop_leftovers()

    def has_uncommitted(self, worktree: Git) -> bool:
        """Whether the worktree's files or its own index differ from its HEAD."""
        if self.nested or self.tree != worktree("rev-parse", "HEAD^{tree}"):
            return True
        return bool(worktree("diff-index", "--cached", "--name-only", "HEAD", "--"))

    def _stage_everything(self) -> list[str]:
        """Stage every change, and return the nested repositories. `git add -A` would run git inside those."""
        entries = self._list_files()
        self._clear_overlooked_flags({entry.partition("\t")[2] for entry in entries if entry[0] in "hsS"})
        edited, gone = self._touched_files()
        self._update(["--force-remove"], gone)
        # A deleted file may have hidden a repository that has taken its place.
        untracked = [entry[2:] for entry in (self._list_files() if gone else entries) if entry[0] == "?"]
        left_folders = tuple(name for name in self._leftovers if name.endswith("/"))
        new = {name for name in untracked if not name.startswith(left_folders)}
        new_repositories = {name for name in new if name.endswith("/")}
        self._update(["--add", "--replace"], edited | (new - new_repositories))
        has_submodules = any(entry[0] != "?" and entry.startswith(submodules.GITLINK, 2) for entry in entries)
        return sorted(new_repositories.union(self._changed_submodules() if has_submodules else ()))

    def _list_files(self) -> list[str]:
        """Each tracked file as "flag mode id stage\\tname", and each untracked one as "? name"."""
        return fields(self._git("ls-files", "-z", "-v", "--stage", "--others", "--exclude-standard"))

    def _clear_overlooked_flags(self, flagged: set[str]) -> None:
        """Clear the index flags that make git overlook a file, except for files that a sparse checkout leaves out."""
        self._update(["--no-assume-unchanged"], flagged)
        self._update(["--no-skip-worktree"], {name for name in flagged if _is_file(self._git.tree / name)})

    def _touched_files(self) -> tuple[set[str], set[str]]:
        """The tracked files that were edited, and those that are gone."""
        listed = fields(self._git("diff-files", "--name-status", "-z", _NO_SUBMODULES))
        touched = dict(zip(listed[1::2], listed[::2], strict=True))
        edited = {name for name, status in touched.items() if status != "D" and _is_file(self._git.tree / name)}
        return edited, touched.keys() - edited

    def _changed_submodules(self) -> set[str]:
        """The submodules that hold anything but their commit's files, each with a trailing slash."""
        links = submodules.links_in(self._git)
        return {f"{name}/" for name, commit in links.items() if self._has_changed(name, commit)}

    def _has_changed(self, name: str, commit: str) -> bool:
        folder, prefix = self._git.tree / name, f"{name}/"
        if not (module := submodules.open_submodule(self._git, name)):
            return folder.is_dir() and bool(os.listdir(folder))
        if submodules.head_of(module) != commit:
            return True
        with changes_since(commit, module, {}) as inner:
            found = {prefix + file: header for file, header in (inner.headers() | inner.in_submodules).items()}
            unknown = [each for each in inner.nested if not any(file.startswith(each) for file in inner.in_submodules)]
        ignored = self._ignored([file for file, header in found.items() if header.endswith("A")])
        found = {file: header for file, header in found.items() if file not in ignored}
        found = {file: header for file, header in found.items() if self._leftovers.get(file) != header}
        self.in_submodules |= found
        return bool(found or unknown)

    def _ignored(self, names: list[str]) -> set[str]:
        """Those that this repository's own rules ignore, such as the caches that its tests leave in a submodule."""
        listed = as_fields(f"./{name}" for name in names)
        with contextlib.suppress(UserError):  # it exits 1 if there is none
            found = fields(self._git("check-ignore", "--no-index", "-z", "--stdin", input=listed)) if names else []
            return {name.removeprefix("./") for name in found}
        return set()

    def _drop_leftovers(self) -> None:
        """Take the leftovers out of the tree. The model may have staged or committed them."""
        folders, headers = tuple(name for name in self._leftovers if name.endswith("/")), self.headers()
        left = {name for name, header in headers.items() if self._leftovers.get(name) == header}
        added = {name for name, header in headers.items() if header.endswith("A")}
        made = {name for name in added if name in left or name.startswith(folders)}
        if headers.keys() <= left | made:
            self.tree = self._git("rev-parse", f"{self.base}^{{tree}}")
        elif made:
            self._update(["--force-remove"], made)
            self.tree = self._git("write-tree")

    def check_out(self, tree: str) -> None:
        """Turn the working files into those of another tree. Leftovers and ignored files stay."""
        self._git("read-tree", "--reset", self.tree)
        self._git("update-index", "-q", "--ignore-submodules", "--ignore-missing", "--refresh")
        self._git("read-tree", "-m", "-u", self.tree, tree)

    def _update(self, options: list[str], names: set[str]) -> None:
        if names:
            self._git("update-index", *options, "-z", "--stdin", input=as_fields(sorted(names)))

    def _diff(self, *options: str, paths: Iterable[str] = ()) -> str:
        plain = ("--no-renames", "--no-ext-diff", "--no-textconv", "--submodule=short", "--ignore-submodules=none")
        return self._git("diff-tree", "-r", *plain, *options, self.base, self.tree, "--", *paths)

    def _listing(self, form: str) -> str:
        """The changed files, as `--raw` or `--numstat` lists them. git is asked once for each tree."""
        if (self.tree, form) not in self._listings:
            self._listings[self.tree, form] = self._diff(form, "-z")
        return self._listings[self.tree, form]

    def headers(self) -> dict[str, str]:
        """For each changed file, ":old-mode new-mode old new status"."""
        listed = fields(self._listing("--raw"))
        return dict(zip(listed[1::2], listed[::2], strict=True))

    def all_headers(self) -> dict[str, str]:
        return self.headers() | self.in_submodules

    def dependencies(self) -> str:
        """Hash the files that list or lock the project's dependencies."""
        rows = fields(self._git("ls-tree", "-r", "-z", self.whole_tree))
        return hashlib.sha256(os.fsencode("".join(row for row in rows if _DEPENDENCIES.search(row)))).hexdigest()[:32]

    def fingerprint(self) -> str:
        """Hash the changes. The same edits to the same files give the same hash, even on another base."""
        return hashlib.sha256(os.fsencode(self._listing("--raw"))).hexdigest()[:32]

    def filtered(self) -> dict[str, str]:
        """Map each added or modified file that needs a git filter other than LFS to that filter's name.

        The base's attributes count as well as the worktree's, since the run may have edited .gitattributes.
        """
        written = [name for name, header in self.headers().items() if not header.endswith("D")]
        at_base = self._git.with_variables(GIT_INDEX_FILE=f"{self._scratch}/base-index")
        at_base("read-tree", self.base)
        before, now = _filters(at_base, written, "--cached"), _filters(self._git, written)
        stored = {name for name in self.in_lfs() if before.get(name, lfs.FILTER) == lfs.FILTER}
        return {name: driver for name, driver in (now | before).items() if name not in stored}

    def commit(self, message: str) -> str:
        """Make a commit on the base, without moving any branch. It needs `changes_since(..., to_commit=True)`."""
        return make_commit(self._git, self._tree_with_pointers(), [self.base], message)

    def in_lfs(self) -> set[str]:
        """The added and modified files that go to Git LFS, if the user has it."""
        if not lfs.is_usable(self._git):
            return set()
        files = {name for name, header in self.headers().items() if header.split()[1] in ("100644", "100755")}
        return {name for name, driver in _filters(self._git, sorted(files)).items() if driver == lfs.FILTER}

    def _tree_with_pointers(self) -> str:
        headers, entries = self.headers(), ""
        for name in sorted(self.in_lfs()):
            _, mode, _, blob, _ = headers[name].split()
            entries += f"{mode} {lfs.pointer_for(self._git, name, blob)}\t{name}\0"
        if not entries:
            return self.tree
        git = self._git.with_variables(GIT_INDEX_FILE=f"{self._scratch}/lfs-index")
        git("read-tree", self.tree)
        git("update-index", "-z", "--index-info", input=os.fsencode(entries))
        return git("write-tree")

    def summary(self) -> str:
        rows = self._line_counts()
        if not (names := {*(row[2] for row in rows), *self.nested}):
            return ""
        added, removed = (sum(int(row[column]) for row in rows if row[column] != "-") for column in (0, 1))
        for batch in _batches(self._text_called_binary(rows)):
            signs = [line[:1] for line in _hunk_lines(self._diff("--patch", "--text", paths=batch))]
            added, removed = added + signs.count("+"), removed + signs.count("-")
        return f"{plural(len(names), 'file')} changed, +{added:,} -{removed:,}: {name_some(names, 3)}"

    def _write_to_apply(self) -> Path:
        patch = self._scratch / "patch"
        self._diff("--patch", "--binary", f"--output={patch}")
        return patch

    def write_patch(self, *, with_binaries: bool = True) -> Path:
        """Write the patch that a person reads. Neither .gitattributes nor a NUL byte can hide a text file's change."""
        patch, part = self._scratch / "review", self._scratch / "part"
        hidden, options = self._text_called_binary(self._line_counts()), ["--binary"] if with_binaries else []
        if not hidden:
            self._diff("--patch", *options, f"--output={patch}")
            return patch
        with patch.open("wb") as whole:
            for names, shown_as in ((hidden, ["--text"]), (self.headers().keys() - hidden, options)):
                for batch in _batches(names):
                    self._diff("--patch", *shown_as, f"--output={part}", paths=batch)
                    with part.open("rb") as written:
                        shutil.copyfileobj(written, whole)
        return patch

    def _line_counts(self) -> list[list[str]]:
        """For each changed file, the lines added, the lines removed and its name. A binary file has "-" for both."""
        return [row.split("\t", 2) for row in fields(self._listing("--numstat"))]

    def _text_called_binary(self, rows: list[list[str]]) -> set[str]:
        return {name for added, _, name in rows if added == "-" and _is_mostly_text(self._git.tree / name)}

    def commit_messages(self) -> list[str]:
        listing = ("rev-list", "--reverse", "--format=%x00%B%x00", "HEAD", "--not", self.base, "--")
        messages = (printable(well_formed(each)).strip() for each in self._git(*listing).split("\0")[1::2])
        return list(filter(None, messages))

    def apply_to(self, checkout: Git) -> list[str]:
        headers = self.headers()
        links = [name for name, header in headers.items() if submodules.GITLINK in header[1:].split()[:2]]
        if nested := {*(name.rstrip("/") for name in self.nested), *links}:
            raise UserError(
                f"Nothing was applied: a patch cannot carry the nested repository {name_some(nested, 20)}.",
                f"Copy what you need from {self._git.tree} by hand.",
            )
        if not headers:
            return []
        statuses = {name: header[-1] for name, header in headers.items()}
        if in_the_way := _in_the_way(checkout, statuses):
            raise UserError(
                f"Nothing was applied: it would overwrite your own {name_some(in_the_way, 20)} in {checkout.tree}.",
                "Commit, stash or move those files first.",
            )
        # git checks every hunk before it writes, but a folder that refuses a file would stop it halfway.
        if locked := [name for name in statuses if not os.access(_nearest_folder(checkout.tree / name), os.W_OK)]:
            raise UserError(f"Nothing was applied: cannot write {name_some(locked, 20)}.", "Check the permissions.")
        apply = ("apply", "--whitespace=nowarn", self._write_to_apply())
        try:
            checkout(*apply, "--check")
        except UserError as error:
            raise UserError(
                f"Nothing was applied: the changes no longer fit the checkout ({error.cause}).",
                "See them with: openclaw worktrees diff",
            ) from None
        checkout(*apply)
        return sorted(statuses)


def _is_mostly_text(path: Path) -> bool:
    """Whether a file starts as text does. A shell runs a script that has a stray NUL, which git calls binary."""
    try:
        with open_regular(path) as file:
            start = file.read(_SAMPLE_BYTES)
    except (OSError, UserError):
        return path.is_symlink()
    text = start.decode(errors="replace")
    odd = sum(each == "\ufffd" or not (each.isprintable() or each.isspace()) for each in text)
    return b"\0" not in start or odd * 20 < len(text)


def _batches(names: Iterable[str]) -> Iterator[list[str]]:
    """The names as literal pathspecs, a command line's worth at a time."""
    specs = [f":(literal){name}" for name in sorted(names)]
    return (specs[start : start + 100] for start in range(0, len(specs), 100))


def _hunk_lines(patch: str) -> Iterator[str]:
    for section in patch.split("\ndiff --git "):
        yield from section.partition("\n@@")[2].split("\n")[1:]


def untracked_folders(worktree: Git) -> set[str]:
    """List the folders in which git tracks nothing, each with a trailing slash."""
    listed = worktree("ls-files", "-z", "--others", "--exclude-standard", "--directory", "--no-empty-directory")
    return {name for name in fields(listed) if name.endswith("/")}


def _filters(git: Git, names: list[str], *options: str) -> dict[str, str]:
    answers = fields(git("check-attr", *options, "-z", "--stdin", "filter", input=as_fields(names)))
    values = zip(answers[::3], answers[2::3], strict=True)
    return {name: value for name, value in values if value not in ("unspecified", "unset", "set", "")}


def propose_message(checkout: Git, messages: list[str]) -> None:
    """Make `messages` the draft of the checkout's next commit message, as `git merge --squash` does."""
    if messages:
        with (checkout.git_dir / "SQUASH_MSG").open("a", encoding="utf-8") as file:
            file.writelines(f"{message}\n\n" for message in messages)


def _is_file(path: Path) -> bool:
    return path.is_symlink() or path.is_file()


def _nearest_folder(path: Path) -> Path:
    return next(folder for folder in path.parents if folder.is_dir())


def _in_the_way(checkout: Git, statuses: dict[str, str]) -> set[str]:
    """The user's uncommitted edits to these files, and anything of theirs that stands where a new file goes."""
    with _on_a_copy(checkout) as (git, _):
        git("update-index", "-q", "--ignore-submodules", "--unmerged", "--refresh")
        edited = fields(git("diff-files", "--name-only", "-z", _NO_SUBMODULES))
        staged = fields(git("diff-index", "--cached", "--name-only", "-z", _NO_SUBMODULES, "HEAD", "--"))
        tracked = set(fields(git("ls-files", "-z")))
    found = {name for name in statuses.keys() - tracked if _is_file(checkout.tree / name)}
    for name in (name for name, status in statuses.items() if status == "A"):
        path = checkout.tree / name
        above = [checkout.tree / folder for folder in Path(name).parents[:-1]]
        below = path.rglob("*") if path.is_dir() and not path.is_symlink() else ()
        standing = (str(each.relative_to(checkout.tree)) for each in (*above, path, *below) if _is_file(each))
        found.update(each for each in standing if statuses.get(each) != "D")
    return found | (statuses.keys() & {*edited, *staged})

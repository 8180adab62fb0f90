"""The [skills] table of config.toml."""

from msgspec import field

from openclaw_cli.config.tables import Count, Table
from openclaw_cli.core.errors import UserError
from openclaw_cli.core.rights import variable_name


class SkillEntry(Table, frozen=True):
    enabled: bool = True
    """With false, no run gets the skill"""
    env: dict[str, str] = field(default_factory=dict)
    """Variables for the model's commands; values are masked"""
    api_key: str | None = None
    """The value of the variable that is the skill's primaryEnv"""
    path: str | None = None
    """The folder of the one skill that gets these variables"""

    def __post_init__(self) -> None:
        try:
            for name in self.env:
                variable_name(name)
        except UserError as error:
            raise ValueError(f"env: {error}") from None
        if any("\0" in value for value in (*self.env.values(), self.api_key or "", self.path or "")):
            raise ValueError("a value cannot hold a NUL character")

    @property
    def has_variables(self) -> bool:
        return bool(self.env or self.api_key)


class SkillLoad(Table, frozen=True):
    extra_dirs: tuple[str, ...] = ()
    """Further folders of skills, searched last"""


class SkillLimits(Table, frozen=True):
    max_skills_prompt_chars: Count = 18000
    """Cap on the list of skills in a prompt"""


class Skills(Table, frozen=True):
    load: SkillLoad = SkillLoad()
    limits: SkillLimits = SkillLimits()
    entries: dict[str, SkillEntry] = field(default_factory=dict)

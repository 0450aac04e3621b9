"""One frozen Settings: defaults < scanroom.toml < SCANROOM_* < flags."""

import json
import os
import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import (
    BaseSettings,
    InitSettingsSource,
    PydanticBaseSettingsSource,
    SettingsConfigDict,
    SettingsError,
)

from scanroom.config.terms import MPP_RANGE, RuleSet, Specimen
from scanroom.errors import ScanroomError

PREFIX = "SCANROOM_"


def _not_blank(path: Any) -> Any:
    if isinstance(path, str) and not path.strip():
        raise ValueError('it is empty; the working directory is "."')
    return path


AbsolutePath = Annotated[
    Path, BeforeValidator(_not_blank), AfterValidator(lambda path: path.expanduser().resolve())
]
AnyCase = BeforeValidator(lambda word: word.strip().lower() if isinstance(word, str) else word)
Seconds = Annotated[float, Field(gt=0)]


class Folder(BaseModel):
    """A watched folder, and what is known about the slides that land in it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    path: AbsolutePath
    scanner: str = ""
    specimen: Annotated[Specimen, AnyCase] = Specimen.BIOPSY
    fallback_mpp: Annotated[float, Field(ge=MPP_RANGE[0], le=MPP_RANGE[1])] | None = None
    priority: Annotated[int, Field(ge=-100, le=100)] = 0
    name_pattern: re.Pattern[str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _a_bare_path_is_a_folder(cls, value: Any) -> Any:
        return {"path": value} if isinstance(value, str | Path) else value

    @field_validator("name_pattern")
    @classmethod
    def _pattern_names_the_case(cls, pattern: re.Pattern[str] | None) -> re.Pattern[str] | None:
        if pattern is None:
            return None
        if "case" not in pattern.groupindex:
            raise ValueError("it needs a group named case, as in (?P<case>[^_]+)_(?P<block>.+)")
        return re.compile(pattern.pattern, re.IGNORECASE)

    @property
    def scanner_name(self) -> str:
        return self.scanner or self.path.name


class Settings(BaseSettings):
    """Everything an operator can set. docs/configuration.md describes each."""

    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, frozen=True, extra="forbid"
    )

    data: AbsolutePath = Path("scanroom-data")
    folders: tuple[Folder, ...] = ()
    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None

    settle_s: Seconds = 5
    scan_interval_s: Seconds = 3
    incomplete_deadline_s: Seconds = 1800

    lease_s: Seconds = 15
    retry_backoff_s: Seconds = 5
    time_limit_s: Seconds = 3600
    memory_limit_mb: Annotated[int, Field(ge=256)] = 6144
    min_free_disk_mb: Annotated[int, Field(ge=0)] = 1024
    workers: Annotated[int, Field(ge=1)] | None = None
    device: Annotated[Literal["auto", "cpu", "gpu"], AnyCase] = "auto"

    rule_set: Annotated[RuleSet, AnyCase] = RuleSet.ISUP
    qc_profile: str = "default"

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    public_url: str | None = None
    max_upload_gb: Annotated[float, Field(gt=0)] = 20
    webhook_url: str | None = None
    webhook_secret: SecretStr | None = None

    @field_validator("folders")
    @classmethod
    def _each_folder_once(cls, folders: tuple[Folder, ...]) -> tuple[Folder, ...]:
        if len({folder.path for folder in folders}) < len(folders):
            raise ValueError("one folder is listed twice")
        return folders

    @field_validator("broker_url")
    @classmethod
    def _the_broker_is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://")):
            raise ValueError("it must be a Redis URL, as in redis://:password@host:6379/0")
        return url

    @field_validator("public_url", "webhook_url")
    @classmethod
    def _is_a_web_address(cls, url: str | None) -> str | None:
        if url and not re.match(r"https?://[^/\s]", url):
            raise ValueError("it must start with http:// or https://")
        return url

    @model_validator(mode="after")
    def _webhooks_are_signed(self) -> "Settings":
        if self.webhook_url and not self.webhook_secret:
            raise ValueError("webhook_url needs a webhook_secret to sign with")
        return self

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return init_settings, env_settings, InitSettingsSource(settings_cls, _read_config_file())

    @property
    def database(self) -> str:
        if self.database_url:
            return self.database_url.get_secret_value()
        return f"sqlite:///{quote(str(self.database_file))}"

    @property
    def database_file(self) -> Path:
        return self.data / "scanroom.db"

    @property
    def broker_file(self) -> Path:
        return self.data / "broker.db"

    @property
    def artifacts(self) -> Path:
        return self.data / "artifacts"

    @property
    def uploads(self) -> Path:
        """Slides sent through the dashboard. It is watched like any other folder."""
        return self.data / "uploads"

    @property
    def upload_folder(self) -> Folder:
        return Folder(path=self.uploads, scanner="Upload")

    @property
    def watched(self) -> tuple[Folder, ...]:
        return (*self.folders, self.upload_folder)

    @property
    def models(self) -> Path:
        return self.data / "models"

    def environment(self) -> dict[str, str]:
        """An environment in which `load_settings` gives exactly these settings."""
        variables = {
            key: text for key, text in os.environ.items() if not key.upper().startswith(PREFIX)
        }
        variables[f"{PREFIX}CONFIG"] = os.devnull
        for name, value in self.model_dump(mode="json", exclude_none=True).items():
            if isinstance(secret := getattr(self, name), SecretStr):
                value = secret.get_secret_value()
            variables[PREFIX + name.upper()] = (
                value if isinstance(value, str) else json.dumps(value)
            )
        return variables


def load_settings(**flags: Any) -> Settings:
    """Read every source. A flag that is None was not given."""
    try:
        return Settings(**{name: value for name, value in flags.items() if value is not None})
    except ValidationError as error:
        fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"])) or "settings"
        cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise ScanroomError(
            f"{name}: {cause.removeprefix('Value error, ')}. "
            "Correct it in scanroom.toml, the SCANROOM_ variable or the flag."
        ) from None
    except SettingsError as error:
        raise ScanroomError(f"{error}. A list in a SCANROOM_ variable is JSON.") from None


def _read_config_file() -> dict[str, Any]:
    named = os.environ.get(f"{PREFIX}CONFIG")
    path = Path(named or "scanroom.toml")
    if not named and not path.exists():
        return {}
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise ScanroomError(f"{path}: {error}. It must be a TOML file saved as UTF-8.") from None

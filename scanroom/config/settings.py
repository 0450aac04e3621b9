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
    ValidationInfo,
    field_validator,
    model_validator,
)

from scanroom.config.paths import present
from scanroom.config.terms import MPP_RANGE, QcProfile, RuleSet, Specimen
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


class Settings(BaseModel):
    """Everything an operator can set. docs/configuration.md describes each."""

    model_config = ConfigDict(frozen=True, extra="forbid", validate_default=True)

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
    qc_profile: Annotated[QcProfile, AnyCase] = QcProfile.DEFAULT

    host: str = "127.0.0.1"
    port: Annotated[int, Field(ge=0, le=65535)] = 8000
    public_url: str | None = None
    max_upload_gb: Annotated[float, Field(gt=0)] = 20
    webhook_secret: SecretStr | None = None
    webhook_url: str | None = None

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
        if url and not re.match(r"https?://[^/\s@]+(/|$)", url):
            raise ValueError("it must start with http:// or https://, and hold no user or password")
        return url

    @field_validator("webhook_url")
    @classmethod
    def _webhooks_are_signed(cls, url: str | None, known: ValidationInfo) -> str | None:
        if url and not known.data.get("webhook_secret"):
            raise ValueError("it needs a webhook_secret to sign with")
        return url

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
    named = os.environ.get(f"{PREFIX}CONFIG")
    file = Path(named or "scanroom.toml")
    written = _read_toml(file) if named or present(file) else {}
    given = {name.lower(): (value, str(file)) for name, value in written.items()}
    for variable, text in os.environ.items():
        name = variable.removeprefix(PREFIX).lower()
        if variable.startswith(PREFIX) and name in Settings.model_fields and text:
            given[name] = _list_in(variable) if name == "folders" else text, variable
    given |= {name: (value, "the command") for name, value in flags.items() if value is not None}
    try:
        return Settings(**{name: value for name, (value, _) in given.items()})
    except ValidationError as error:
        fault = error.errors()[0]
        place = [str(part) for part in fault["loc"]]
        cause = "no such setting" if fault["type"] == "extra_forbidden" else fault["msg"]
        raise ScanroomError(
            f"{'.'.join(place)}: {cause.removeprefix('Value error, ')}. "
            f"Correct it in {given[place[0]][1]}."
        ) from None


def _read_toml(file: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise ScanroomError(f"{file}: {error.strerror}. Name it in {PREFIX}CONFIG.") from None
    except ValueError as error:
        raise ScanroomError(f"{file}: {error}. It must be a TOML file saved as UTF-8.") from None


def _list_in(variable: str) -> Any:
    try:
        return json.loads(os.environ[variable])
    except ValueError:
        raise ScanroomError(f'{variable} must be JSON, as in ["/mnt/scanner"].') from None

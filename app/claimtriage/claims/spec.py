"""The spec: one TOML file that says what a user's claim table means."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from claimtriage.claims.formats import Formats
from claimtriage.claims.typed_files import read_toml
from claimtriage.claims.values import as_text, fold, fold_name, is_pattern
from claimtriage.errors import InputError, did_you_mean


def _texts(value: Any) -> list[str | None]:
    return [as_text(item) for item in (value if isinstance(value, list | tuple) else [value])]


Texts = Annotated[tuple[str, ...], BeforeValidator(_texts)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Columns(Section):
    label: str
    id: Texts = ()
    time: str | None = None
    amount: str | None = None
    entities: Texts = ()
    ignore: Texts = ()
    protected: Texts = ()
    keep: Texts = ()
    categories: Texts = ()

    def named(self) -> list[tuple[str, str]]:
        """Each column that the spec names, with the key that names it."""
        return [(name, key) for key, names in self if names for name in ([names] if isinstance(names, str) else names)]

    @model_validator(mode="after")
    def _roles_agree(self) -> Self:
        first: dict[str, str] = {}
        for name, key in self.named():
            other = first.setdefault(fold_name(name), key)
            if other != key and ({key, other} & {"label", "ignore"} or {key, other} == {"time", "amount"}):
                raise ValueError(f"{name!r} cannot be both {other} and {key}")
        return self


class Labels(Section):
    fraud: Texts = ()
    legitimate: Texts = ()
    delay_days: float = Field(30, ge=0)
    blank: Literal["legitimate", "unknown"] | None = None

    @model_validator(mode="after")
    def _lists_differ(self) -> Self:
        if both := set(map(fold, self.fraud)) & set(map(fold, self.legitimate)):
            raise ValueError(f"{min(both)!r} cannot be both fraud and legitimate")
        return self


class Costs(Section):
    investigation: float = Field(gt=0, strict=True)
    average_claim: float | None = Field(None, gt=0, strict=True)
    recovery_rate: float = Field(1.0, gt=0, le=1, strict=True)
    audit_share: float = Field(0.0, ge=0, le=1, strict=True)


class ModelChoices(Section):
    seed: int = Field(0, ge=0, lt=2**30)
    members: Texts = ()


class History(Section):
    kind: Texts = ()
    spender: str | None = None


class Duplicates(Section):
    key: Texts = ()
    same: Texts = ()


class FalsePositives(Section):
    release: bool = False


class Spec(Section):
    columns: Columns
    labels: Labels = Labels()
    costs: Costs
    formats: Formats = Formats()
    history: History = History()
    duplicates: Duplicates = Duplicates()
    derived: dict[str, str] = {}
    aliases: dict[str, str] = {}  # from another name to the column's own
    model: ModelChoices = ModelChoices()
    false_positive: FalsePositives = FalsePositives()

    @model_validator(mode="after")
    def _claims_have_a_worth(self) -> Self:
        if self.columns.amount is None and self.costs.average_claim is None:
            raise ValueError("with no amount under [columns], set average_claim under [costs]")
        return self

    @model_validator(mode="after")
    def _history_reads_stored_columns(self) -> Self:
        roles = self.columns
        for name, key in self.named():
            if name in (roles.label, *roles.ignore) and not key.startswith("columns."):
                raise ValueError(f"{key}: {name!r} is never stored")
        if protected := set(roles.protected) & {*roles.entities, *self.duplicates.key}:
            raise ValueError(f"{min(protected)!r} is protected, so it cannot say whose history a claim has")
        if self.history.spender not in (None, *roles.entities):
            raise ValueError("history.spender must be one of the entities under [columns]")
        return self

    @model_validator(mode="after")
    def _aliases_are_plain(self) -> Self:
        spelled = {fold_name(name): name for name, _ in self.named()}
        targets = {fold_name(name) for name in self.aliases.values()}
        meaning: dict[str, str] = {}
        for other, name in self.aliases.items():
            key, where = fold_name(other), f"aliases.{other}"
            if not key or not fold_name(name):
                raise ValueError('write each alias as other_name = "column"')
            if is_pattern(name):
                raise ValueError(f"{where}: a column cannot be named {name!r}")
            if spelled.setdefault(fold_name(name), name) != name:
                raise ValueError(f"{where}: spell {name!r} as the rest of the spec does, {spelled[fold_name(name)]!r}")
            if meaning.setdefault(key, name) != name:
                raise ValueError(f"{where}: it cannot stand for both {meaning[key]!r} and {name!r}")
            if key != fold_name(name) and (key in spelled or key in targets or other in self.derived):
                raise ValueError(
                    f"{where}: the spec also uses {other!r} as a column's own name; "
                    'write other_name = "column", and use the name on the right everywhere else'
                )
        return self

    def named(self) -> list[tuple[str, str]]:
        """Each column that the spec names, with the key that names it."""
        more = {"history.kind": self.history.kind, "duplicates.key": self.duplicates.key}
        more["duplicates.same"] = self.duplicates.same
        named = [(name, f"columns.{key}") for name, key in self.columns.named()]
        return named + [(name, key) for key, names in more.items() for name in names]

    @property
    def remembers(self) -> bool:
        """Whether a claim is judged by the claims before it."""
        return bool(self.columns.entities or self.duplicates.key or self.history.kind)

    def require_columns(self, present: Collection[str]) -> None:
        missing = {
            key: f"the table has no column {name!r}{did_you_mean(name, present)}"
            for name, key in (*self.named(), *((name, f"aliases.{other}") for other, name in self.aliases.items()))
            if name not in present and not (key == "columns.keep" and name in self.derived)
        }
        if missing:
            raise InputError.of(missing)

    def may_be_input(self, column: str) -> bool:
        roles = self.columns
        return column not in (roles.label, *roles.id, *roles.entities, *roles.ignore, *roles.protected)


def load_spec(path: Path) -> Spec:
    try:
        return Spec.model_validate(read_toml(path))
    except ValidationError as error:
        raise InputError(f"{path}: " + "; ".join(map(_explain, error.errors()))) from None


def _explain(error: Mapping[str, Any]) -> str:
    where = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        *tables, key = error["loc"]
        sections: dict[str, Any] = {name: field.annotation for name, field in Spec.model_fields.items()}
        for name, section in sections.items():
            if key in getattr(section, "model_fields", ()) and not isinstance(error["input"], dict):
                return f"unknown key {where}; it belongs under [{name}]"
        owner = sections[tables[0]] if tables else Spec
        return f"unknown key {where}{did_you_mean(key, owner.model_fields)}"
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "float_type" and isinstance(error["input"], str):
        cause = "write a number without quotes or a currency, such as 1200.5"
    return f"{where}: {cause}" if where else cause

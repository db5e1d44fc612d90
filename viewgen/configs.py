"""Changing the fields of a frozen config, from `--set` or from a JSON file."""

import dataclasses
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

import pydantic

from viewgen.errors import ViewgenError

Seed = Annotated[int, pydantic.Field(ge=0, lt=2**31)]
Share = Annotated[float, pydantic.Field(ge=0, lt=1)]


def with_settings[Config](config: Config, settings: Iterable[str]) -> Config:
    """Apply `FIELD=VALUE` texts. A dot reaches into a field, and commas separate the items of a list."""
    changes = {}
    for setting in settings:
        field, equals, text = setting.partition("=")
        if not equals:
            raise ViewgenError(f"--set {setting} has no value; write FIELD=VALUE.")
        changes[field.strip()] = _value(text.strip())
    return with_changes(config, changes)


def with_changes[Config](config: Config, changes: Mapping[str, Any]) -> Config:
    """A checked copy of `config` with these values, by dotted field name."""
    fields = as_json(config)
    for name, value in changes.items():
        *parents, last = name.split(".")
        holder: Any = fields
        owner: Any = config
        for depth, part in enumerate((*parents, last)):
            if dataclasses.is_dataclass(owner) and part not in holder or not isinstance(holder, dict):
                raise ViewgenError(f"There is no setting {name!r}; the settings are {', '.join(fields)}.")
            if depth < len(parents):
                holder, owner = holder.get(part), getattr(owner, part, None)
        one_of_a_list = isinstance(holder.get(last), list) and not isinstance(value, list | tuple)
        holder[last] = [value] if one_of_a_list else value
    try:
        return pydantic.TypeAdapter(type(config)).validate_python(fields)
    except pydantic.ValidationError as error:
        raise ViewgenError(*map(_sentence, error.errors())) from None


def read_config[Config](path: Path, defaults: Config) -> Config:
    """Read the fields in a JSON file, or a run's `config.json`. Those left out keep their `defaults`."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise ViewgenError(f"{path} is not valid JSON ({error}); correct it.") from None
    if not isinstance(content, dict):
        raise ViewgenError(f'{path} holds no settings; write them as {{"FIELD": VALUE, ...}}.')
    return with_changes(defaults, _flattened(content.get("config", content)))


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> dict[str, tuple[Any, Any]]:
    """Both values of each dotted field that differs."""
    first, second = _flattened(first), _flattened(second)
    pairs = {name: (first.get(name), second.get(name)) for name in first | second}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def as_json(config: Any) -> dict[str, Any]:
    return json.loads(json.dumps(dataclasses.asdict(config)))


def _flattened(fields: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        nested = _flattened(value).items() if isinstance(value, dict) else None
        flat |= {name: value} if nested is None else {f"{name}.{key}": item for key, item in nested}
    return flat


def _value(text: str) -> Any:
    try:
        return json.loads({"True": "true", "False": "false", "None": "null", "()": "[]"}.get(text, text))
    except ValueError:
        items = text.strip("()[]").split(",")
        return [_value(item.strip()) for item in items if item.strip()] if len(items) > 1 else text


def _sentence(error: Any) -> str:
    if isinstance(cause := error.get("ctx", {}).get("error"), ViewgenError):
        return str(cause)
    field = ".".join(map(str, error["loc"]))
    return f"The setting {field} is {error['input']!r}: {error['msg'][0].lower()}{error['msg'][1:]}."

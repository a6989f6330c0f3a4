"""Reads the clauses with which prose states a schema's keywords, and checks them against the schema."""

import re
from typing import Any

from mcp_trim_json import NUMBERS, as_text

_LONGEST = 600
_NUMBER = r"`?(-?\d++(?:\.\d++)?)`?"
_IS = r"(?: is| are|\s?[:：=])?\s?"
_PRESENCE = re.compile(
    r"(?i)(?:this (?:field|parameter|property|argument) is )?"
    r"(?:(required|必填|必需|必須|필수)|optional|可选|可選|选填|選填|任意|선택)"
    r"(?: field| parameter|字段|参数|项)?"
)
_DEFAULT = re.compile(
    rf"(?i)(?:(?:optional[,;] |if (?:not (?:specified|provided|set)|omitted), )?(?:the |it )?"
    rf"(?:defaults? to:? |default(?:s| value)?(?=[ :=]){_IS})"
    rf"|(?:默认|預設|デフォルト|기본)(?:值|値|값)?[为為是は]?{_IS})"
    r"(?P<a>\S++|'[^']*+'|\"[^\"]*+\")(?: if (?:not (?:specified|provided|set)|omitted))?"
    r"|(?P<b>\S++) by default"
)
_BOUND = re.compile(rf"(?i)(?:the )?(?:(min|minimum|最小)|max|maximum|最大)(?: value|值)?{_IS}{_NUMBER}")
_RANGE = re.compile(
    rf"(?i)(?:(?:range|valid range|范围|取值范围){_IS}|(?:must be )?between |from )?"
    rf"{_NUMBER}(?: ?[-–~] ?| to | and |\.\.){_NUMBER}"
)
_CHOICES = re.compile(
    r"(?i)(?:(?:(?:must be|can be|should be) )?(?:one of|either)|can be|must be"
    r"|(?:(?:valid|allowed|possible|available|supported|accepted) )?"
    r"(?:values|options|choices)(?: are| include)?"
    r"|(?:valid|allowed|possible|available|supported|accepted)(?: [a-z]++)?(?=:)"
    r"|enum|可选值|可選值|枚举值)\s?[:：]?\s?"
)
_SEPARATOR = re.compile(r",? or |\s?[,|/、，或]\s?")
_TYPES = {"str": "string", "int": "integer", "float": "number", "bool": "boolean"}
_TYPES |= {kind: kind for kind in _TYPES.values() if kind != "number"}
_QUOTES = "'\"`“”"


def judge(clause: str, schema: dict[str, Any], required: bool | None) -> bool | None:
    """True if the clause repeats the schema, False if it states something else, None if it isn't understood.

    `required` is None where it isn't known whether the clause is about the parameter itself.
    """
    if len(clause) > _LONGEST:
        return None
    if match := _PRESENCE.fullmatch(clause):
        return required is bool(match[1])
    if clause in _TYPES:
        return _TYPES[clause] == schema.get("type")
    if match := _DEFAULT.fullmatch(clause):
        stated = match["a"] or match["b"]
        if clause.lower().startswith("optional") and required is not False:
            return False
        return (
            spells(stated, schema["default"])
            if "default" in schema
            else stated == "None" and required is False
        )
    if match := _BOUND.fullmatch(clause):
        return _is_bound(match[2], schema, "minimum" if match[1] else "maximum")
    if match := _RANGE.fullmatch(clause):
        return _is_bound(match[1], schema, "minimum") and _is_bound(match[2], schema, "maximum")
    return _lists_choices(clause, schema) or None


def _is_bound(stated: str, schema: dict[str, Any], keyword: str) -> bool:
    return isinstance(schema.get(keyword), NUMBERS) and spells(stated, schema[keyword])


def spells(stated: str, value: Any) -> bool:
    """Whether these characters spell this value, and no other."""
    stated = stated.strip(_QUOTES)
    if isinstance(value, str):
        return stated == value
    if isinstance(value, bool):
        return stated.lower() == as_text(value)
    return (isinstance(value, NUMBERS) or value in ([], {})) and as_text(value) in (
        stated,
        f"{stated}.0",
    )


def _lists_choices(clause: str, schema: dict[str, Any]) -> bool:
    choices = schema.get("enum")
    if not choices and schema.get("type") != "boolean":
        return False
    label = _CHOICES.match(clause)
    if label and schema.get("type") == "boolean":
        choices = [True, False]
    if not isinstance(choices, list):
        return False
    listed = _SEPARATOR.split(clause[label.end() :].strip("[]{}") if label else clause)
    if len(listed) != len(choices) or any(isinstance(choice, list | dict) for choice in choices):
        return False
    spelled = {choice if isinstance(choice, str) else as_text(choice) for choice in choices}
    return {item.strip().strip(_QUOTES) for item in listed} == spelled

"""Clauses that repeat the schema exactly: the default, the enum, the bounds, required or optional."""

import re
from typing import Any

from ..draft import Draft, Rule
from ..schema.walk import Node, without_null
from ..text.claims import judge, spells
from ..text.sentences import LEANING, with_gaps, without_sentences
from ..text.words import mentions

_HINTS = "default|optional|required|can be|(int|(str|(float|(bool".split("|")
_CJK_HINTS = _HINTS + "默认 預設 可选 可選 选填 選填 必 デフォルト 任意 기본 선택 필수".split()
_STATED = frozenset({"enum", "minimum", "maximum"})
_FACTS = ("type", "default", *sorted(_STATED))
_INDIRECT = frozenset({"anyOf", "$ref", "items"})
_BRACKETS = re.compile(r" ?[(（\[]([^()（）\[\]\n]{1,300}+)[)）\]]")
_PARTS = re.compile(r"[,;，；、] ?")
_MARKED_DEFAULT = re.compile(
    r"""(?<![\w.-])(['"`]?)([\w.-]++)\1 ?[(（](?:the )?(?:default|默认值?|預設)[)）]"""
)
_LABEL = re.compile(r"(?i)(optional|required|可选|必填)(?:([:：,，] ?)| (?=[a-z]))")
_PLURAL = re.compile(r"(?:\S{1,30}+ ){0,2}\w{1,30}(?:s|ency)\b")
# What makes a label part of the sentence: "Optional until paid", "Required: name, age".
_GOES_ON = re.compile(
    r"(?:but|and|or|on|in|at|as|with|only|except|since|until|because|depending|yes|no|true|false)\b|但"
    r"|\w++(?:, \w++|、\w++| and \w++)++$"
)
# Prose beside which the place or the order of the choices says something: "Up or down (1, -1)".
_BEFORE_CHOICES = re.compile(
    r"(?i)\b(?:or|not|order of|worst)\b|\w/\w"
    r"|\b(?:of|either|following|is|are|include|examples?|as|like|except|choose from)\W*+$"
)
_BY_PLACE = ["former", "latter", "respectively", "the first is"]
_AFTER_REMARK = re.compile(r"\s*+(?:$|[(（,，;；:：\n])")
_OUTLINE = re.compile(r"[:：](?: *+\n|$)|\n *+[-*•] ")
_LIST_OPENING = re.compile(r"[:：]| - |, (?=either )")
_TAIL = re.compile(r"[,;，；] ?([^,;，；]{1,60}+)$")
_LISTING = re.compile(r"[,;:，；：、\n]|\b(?:and|or|with|plus|followed|holding|if|when|unless)\b")
_CONDITION = re.compile(r"(?i)\b(?:if|when|unless|for|otherwise)\b|^(?:in|with|on)\b|时|時|若|如果")


def _edit(draft: Draft) -> None:
    for node in draft.unread():
        text = node.schema["description"]
        if (shorter := without_echoes(text, node, draft)) is not text:
            draft.describe(node, shorter)


def without_echoes(text: str, node: Node, draft: Draft) -> str:
    schema = node.schema if _INDIRECT.isdisjoint(node.schema) else _facts(node, draft)
    hints = _HINTS if text.isascii() else _CJK_HINTS
    is_open = not _STATED.isdisjoint(schema)
    if not (is_open or mentions(text, hints)) or "```" in text:
        return text
    if "default" in schema and ("t)" in text or not text.isascii()):
        text = _MARKED_DEFAULT.sub(
            lambda m: m[1] + m[2] + m[1] if spells(m[2], schema["default"]) else m[0], text
        )
    required = node.required if node.keyword == "properties" else None
    if "enum" in schema and mentions(text, _BY_PLACE):
        schema = _less(schema, "enum")
    parts = with_gaps(text)
    replacements = {}
    has_lines = "\n" in text
    for index, (sentence, _) in enumerate(parts):
        # Below a heading or in a list, a clause is about a field or a case: "- name (str, required)".
        outline = _OUTLINE.search(sentence) if has_lines else None
        if is_open or mentions(sentence, hints):
            end = outline.start() if outline else len(sentence)
            shorter = _shorten(sentence[:end], schema, required, is_first=index == 0)
            is_leaned_on = index + 1 < len(parts) and LEANING.match(parts[index + 1][0])
            if shorter != sentence[:end] and not is_leaned_on and (shorter or not outline):
                replacements[index] = shorter + sentence[end:]
        if outline:
            break
    return without_sentences(parts, replacements) if replacements else text


def _less(schema: dict[str, Any], keyword: str) -> dict[str, Any]:
    return {key: schema[key] for key in _FACTS if key in schema and key != keyword}


def _facts(node: Node, draft: Draft) -> dict[str, Any]:
    """The keywords that prose about this schema may be repeating, wherever a generator has put them."""
    schema = without_null(node.schema)
    if target := draft.target(node, schema):
        schema = {key: target[key] for key in _FACTS if key in target} | schema
    items = schema.get("items")
    return {"enum": items["enum"]} | schema if isinstance(items, dict) and "enum" in items else schema


def _shorten(sentence: str, schema: dict[str, Any], required: bool | None, *, is_first: bool) -> str:
    body = sentence.rstrip(".。")
    stop = sentence[len(body) :]
    if not body:
        return sentence
    if _is_all_echo(body, schema, required):
        return ""
    if is_first:
        body = _without_label(body, schema, required)

    def without_remark(match: re.Match[str]) -> str:
        before = body[max(match.start() - 300, 0) : match.start()]
        if not before:
            return _shorten_remark(match, schema, required)
        # "(max 10) per user", or one of several cases: "Free (max 10), paid (max 99)".
        if (
            not _AFTER_REMARK.match(body, match.end())
            or f"({match[1][:3]}" in before + body[match.end() : match.end() + 300]
        ):
            return match[0]
        facts = _less(schema, "enum") if "enum" in schema and _BEFORE_CHOICES.search(before) else schema
        # Further in, a remark may be about some part of the value: "a name (required) and an age".
        if is_first and not _LISTING.search(before):
            return _shorten_remark(match, facts, required if match.end() == len(body) else None)
        return _shorten_remark(match, _less(facts, "type"), None)

    body = _BRACKETS.sub(without_remark, body)
    body = body.lstrip() if sentence.startswith(body[:1]) else body.lstrip(", ")
    body = _without_tail(body, schema, required, is_first=is_first)
    return body + stop if body else ""


def _is_all_echo(text: str, schema: dict[str, Any], required: bool | None) -> bool:
    if judge(text, schema, required):
        return True
    parts = _PARTS.split(text)
    return len(parts) > 1 and all(judge(part, schema, required) for part in parts)


def _without_label(body: str, schema: dict[str, Any], required: bool | None) -> str:
    """Without an opening "Optional:", or "Optional" before a single value."""
    label = _LABEL.match(body)
    if not label or not judge(label[1], schema, required):
        return body
    if _CONDITION.match(body, label.end()) or _GOES_ON.match(body, label.end()):
        return body
    # "Optional fields to include" is about the fields.
    is_single = schema.get("type") in ("string", "integer", "number") and not _PLURAL.match(body, label.end())
    return body[label.end() :] if label[2] or (is_single and required is False) else body


def _without_tail(body: str, schema: dict[str, Any], required: bool | None, *, is_first: bool) -> str:
    """Without a closing ": asc or desc", ", default 20" or ", optional"."""
    opening = _LIST_OPENING.search(body) if is_first and "enum" in schema else None
    if opening and judge(body[opening.end() :].strip(), {"enum": schema["enum"]}, None):
        return body if _BEFORE_CHOICES.search(body, 0, opening.start()) else body[: opening.start()]
    tail = _TAIL.search(body, max(len(body) - 64, 0))
    if not tail or _CONDITION.search(body):
        return body
    default = {"default": schema["default"]} if "default" in schema else {}
    is_ours = is_first and not _LISTING.search(body, 0, tail.start())
    return body[: tail.start()] if judge(tail[1], default, required if is_ours else None) else body


def _shorten_remark(match: re.Match[str], schema: dict[str, Any], required: bool | None) -> str:
    inside = match[1].strip()
    if match[0][-1] == "]" and match.start():
        return match[0]
    if judge(inside, schema, required):
        return ""
    parts = _PARTS.split(inside)
    verdicts = [judge(part, schema, required) for part in parts]
    # A part that isn't understood may qualify the others: "(default 20, unless paging)".
    if None in verdicts or not any(verdicts):
        return match[0]
    kept = [part for part, is_echo in zip(parts, verdicts, strict=True) if not is_echo]
    return match[0].replace(match[1], _PARTS.findall(inside)[0].join(kept)) if kept else ""


RULE = Rule("schema-echo", "safe", "Removes a clause that repeats the schema exactly.", _edit)

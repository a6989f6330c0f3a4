"""Clauses that repeat the schema exactly: the default, the enum, the bounds, required or optional."""

import re
from itertools import compress, islice
from typing import Any

from mcp_trim_json import as_text, loads

from ..draft import Draft, Rule
from ..list_cache import list_cache
from ..model import Evidence
from ..schema.references import referred_to
from ..schema.walk import Node, without_null
from ..text.claims import is_optional_a_label, repeats_schema, spells
from ..text.sentences import refers_back, with_gaps, without_sentences
from ..text.word_lists import english
from ..text.words import lowered, mentions

_HINTS = "default|optional|required|can be|(int|(str|(float|(bool".split("|")
_CJK_HINTS = _HINTS + "默认 預設 可选 可選 选填 選填 必 デフォルト 任意 기본 선택 필수".split()
_FACTS = ("type", "default", "enum", "minimum", "maximum", "maxLength")
_INDIRECT = frozenset({"anyOf", "$ref", "items"})
_DIGIT = re.compile(r"\d")
_BRACKETS = re.compile(r" ?[(（\[]([^()（）\[\]\n]{1,300}+)[)）\]]")
_PARTS = re.compile(r"[,;，；、] ?")
_MARKED_DEFAULT = re.compile(
    r"""(?<![\w.-])((['"`]?)([\w.-]++)\2) ?([(（](?:the )?(?:default|默认值?|預設)[)）])"""
)
_LABEL = re.compile(r"(?i)(optional|required|可选|必填)(?:([:：,，] ?| [-–—] )| (?=[a-z]))")
_OPTIONAL_AND_FALLBACK = re.compile(r"[Oo]ptional[,;] (?=uses |defaults? )")
# What makes a label part of the sentence: "Optional until paid", "Required: name, age".
_GOES_ON = re.compile(
    r"(?:but|and|or|on|in|at|as|with|only|except|since|until|because|depending|yes|no|true|false)\b|但"
    r"|\w++(?:, \w++|、\w++| and \w++)++$"
)
# Prose beside which the place or the order of the choices says something: "Up or down (1, -1)".
_BEFORE_CHOICES = re.compile(
    r"(?i)\b(?:or|not|order of|ranked|worst)\b|\w/\w"
    r"|\b(?:of|either|following|is|are|include|examples?|as|like|except|choose from"
    r"|be|values|options|choices)\W*+$"
)
_BY_PLACE = ["former", "latter", "respectively", "the first is"]
_AFTER_REMARK = re.compile(r"\s*+(?:$|[(（,，;；:：\n])")
_OUTLINE = re.compile(r"[:：](?: *+\n|$)|\n *+[-*•] ")
_LIST_OPENING = re.compile(r"[:：]| - |[.,;] (?=[a-z])")
_OTHER_CLAUSE = re.compile(r"[.,;:，；：] ?\S")  # What follows it may be a label for the list.
_MOST_CLAUSES = 4
_COMMA = re.compile(r"[,;，；] ?")
_LISTING = re.compile(r"[,;:，；：、\n]|\b(?:and|or|with|plus|followed|holding|if|when|unless)\b")
_CONDITION = re.compile(r"(?i)\b(?:if|when|unless|otherwise)\b|^(?:for|in|with|on)\b|时|時|若|如果")


def _edit(draft: Draft) -> None:
    for node, text in draft.unread().items():
        shorter, evidence = without_echoes(text, node)
        if evidence:
            draft.describe(node, shorter, evidence)


def without_echoes(text: str, node: Node) -> tuple[str, Evidence]:
    """What is left of a description, and the clauses that went."""
    schema = node.schema if _INDIRECT.isdisjoint(node.schema) else facts_of(node)
    if not _may_echo(text, schema) or "```" in text:
        return text, ()
    if "enum" in schema and mentions(text, _BY_PLACE):
        schema = _facts_without(schema, "enum")
    return _without_echoes(text, as_text(_facts_without(schema)), node.presence, node.name)


@list_cache
def _without_echoes(text: str, facts: str, required: bool | None, name: str) -> tuple[str, Evidence]:
    """The same text comes in tool after tool. `facts` is JSON, so that it can be the cache's key."""
    schema = loads(facts)
    echoes = _Echoes(schema, required, name)
    text = echoes.without_default_mark(text)
    parts = with_gaps(text)
    replacements = {}
    for index, (sentence, _) in enumerate(parts):
        # Below a heading or in a list, a clause is about a field or a case: "- name (str, required)".
        outline = _OUTLINE.search(sentence) if "\n" in text else None
        following = parts[index + 1][0] if index + 1 < len(parts) else ""
        if _may_echo(sentence, schema) and not refers_back(following):
            end = outline.start() if outline else len(sentence)
            count = len(echoes.removed)
            shorter = echoes.shorten(sentence[:end], is_first=index == 0)
            if outline and not shorter:
                del echoes.removed[count:]  # A heading stays.
            elif len(echoes.removed) > count:
                replacements[index] = shorter + sentence[end:]
        if outline:
            break
    shorter = without_sentences(parts, replacements) if replacements else text
    return shorter, tuple((clause, "the schema") for clause in echoes.removed)


def _may_echo(text: str, schema: dict[str, Any]) -> bool:
    """A cheap test: an echo has the first of the choices, a digit of a bound, or one of a few words."""
    choices = schema.get("enum")
    if isinstance(choices, list) and choices and (not isinstance(choices[0], str) or choices[0] in text):
        return True
    is_bounded = "minimum" in schema or "maximum" in schema or "maxLength" in schema
    if is_bounded and _DIGIT.search(text):
        return True
    return _has_a_hint(text)


@list_cache
def _has_a_hint(text: str) -> bool:
    return mentions(text, _HINTS if text.isascii() else _CJK_HINTS)


def _facts_without(schema: dict[str, Any], *keywords: str) -> dict[str, Any]:
    return {key: schema[key] for key in _FACTS if key in schema and key not in keywords}


def facts_of(node: Node) -> dict[str, Any]:
    """The keywords that prose about this schema may be repeating, wherever a generator has put them."""
    schema = without_null(node.schema)
    if target := referred_to(node, schema):
        schema = {key: target[key] for key in _FACTS if key in target} | schema
    items = schema.get("items")
    return {"enum": items["enum"]} | schema if isinstance(items, dict) and "enum" in items else schema


class _Echoes:
    """Takes the echoes out of the sentences of one description."""

    def __init__(self, schema: dict[str, Any], required: bool | None, name: str) -> None:
        self.schema = schema
        self.name = name
        self.required = required
        self.removed: list[str] = []

    def _drop(self, clause: str, rest: str = "") -> str:
        self.removed.append(clause.strip(" ,;:，；："))
        return rest

    def without_default_mark(self, text: str) -> str:
        """Without the mark in "left (default) or right"."""
        if "default" not in self.schema or ("t)" not in text and text.isascii()):
            return text
        return _MARKED_DEFAULT.sub(
            lambda mark: self._drop(mark[4], mark[1]) if spells(mark[3], self.schema["default"]) else mark[0],
            text,
        )

    def shorten(self, sentence: str, *, is_first: bool) -> str:
        body = sentence.rstrip(".。")
        stop = sentence[len(body) :]
        if not body:
            return sentence
        if _is_all_echo(body, self.schema, self.required):
            return self._drop(sentence)
        if is_first:
            body = self._without_label(body)
        shorter = _BRACKETS.sub(lambda remark: self._remark_left(remark, is_first=is_first), body)
        if shorter != body:
            body = shorter.lstrip(", ")
        if is_first and "enum" in self.schema:
            body = self._without_choices(body)
        body = self._without_tail(body, is_first=is_first)
        return body + stop if body else ""

    def _without_label(self, body: str) -> str:
        """Without an opening "Optional:", or "Optional" before a single value."""
        label = _LABEL.match(body)
        if not label or not repeats_schema(label[1], self.schema, self.required):
            return body
        rest = body[label.end() :]
        if _CONDITION.match(rest) or _GOES_ON.match(rest):
            return body
        if body[0].isupper() and rest[:1].islower():
            # Any other word may be a value or a name whose case matters.
            word = rest.partition(" ")[0]
            if word not in english.STOP_WORDS and word not in lowered(self.name):
                return body
            rest = rest[0].upper() + rest[1:]
        is_label = label[2] or (self.required is False and is_optional_a_label(rest, self.schema))
        return self._drop(label[1], rest) if is_label else body

    def _remark_left(self, remark: re.Match[str], *, is_first: bool) -> str:
        """What is left of a remark in brackets."""
        body = remark.string
        before, after = (
            body[max(remark.start() - 300, 0) : remark.start()],
            body[remark.end() : remark.end() + 300],
        )
        schema, required = self.schema, self.required
        if before:
            # "(max 10) per user", or one of several cases: "Free (max 10), paid (max 99)".
            if (
                remark[0][-1] == "]"
                or not _AFTER_REMARK.match(after)
                or f"({remark[1][:3]}" in before + after
            ):
                return remark[0]
            if _CONDITION.search(before) or (after.strip() and " for " in before):
                return remark[0]
            if "enum" in schema and _BEFORE_CHOICES.search(before):
                schema = _facts_without(schema, "enum")
            # Further in, a remark may be about some part of the value: "a name (required) and an age".
            if not is_first or _LISTING.search(before):
                schema, required = _facts_without(schema, "type"), None
            elif after:
                required = None
        if repeats_schema(remark[1].strip(), schema, required):
            return self._drop(remark[0])
        parts = _PARTS.split(remark[1].strip())
        verdicts = [repeats_schema(part, schema, required) for part in parts]
        if verdicts[0] and (label := _OPTIONAL_AND_FALLBACK.match(remark[1])):
            return self._drop(label[0], remark[0].replace(label[0], "", 1))
        # A part that isn't understood may qualify the others: "(default 20, unless paging)".
        if None in verdicts or not any(verdicts):
            return remark[0]
        self.removed += compress(parts, verdicts)
        kept = [part for part, is_echo in zip(parts, verdicts, strict=True) if not is_echo]
        return remark[0].replace(remark[1], _PARTS.findall(remark[1])[0].join(kept)) if kept else ""

    def _without_choices(self, body: str) -> str:
        """Without a closing ": asc or desc" or ", one of: asc, desc"."""
        for opening in islice(_LIST_OPENING.finditer(body), _MOST_CLAUSES):
            if repeats_schema(body[opening.end() :].strip(), {"enum": self.schema["enum"]}, None):
                before = body[: opening.start()].rstrip()
                is_needed = any(p.search(before) for p in (_BEFORE_CHOICES, _OTHER_CLAUSE, _CONDITION))
                return body if is_needed else self._drop(body[opening.end() :], before)
        return body

    def _without_tail(self, body: str, *, is_first: bool) -> str:
        """Without a closing ", default 20", ", max 80" or ", optional, default is 20"."""
        default = {"default": self.schema["default"]} if "default" in self.schema else {}
        facts = _facts_without(self.schema, "type", "enum")
        commas = list(_COMMA.finditer(body, max(len(body) - 100, 0)))
        for comma in commas[-2:] if commas and not _CONDITION.search(body) else ():
            before, tail = body[: comma.start()], body[comma.end() :]
            is_ours = is_first and not _LISTING.search(before)
            if _is_all_echo(tail, facts if is_ours else default, self.required if is_ours else None):
                return self._drop(tail, before)
        return body


def _is_all_echo(text: str, schema: dict[str, Any], required: bool | None) -> bool:
    if repeats_schema(text, schema, required):
        return True
    parts = _PARTS.split(text)
    return len(parts) > 1 and all(repeats_schema(part, schema, required) for part in parts)


RULE = Rule("schema-echo", "safe", "Removes a clause that repeats the schema exactly.", _edit)

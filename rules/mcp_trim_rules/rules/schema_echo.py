"""Clauses that repeat the schema exactly: the default, the enum, the bounds, required or optional."""

import re
from typing import Any

from ..clauses import judge
from ..draft import Draft, Rule
from ..prose import sentences, without_sentences
from ..schema import Node, without_null

_HINT = re.compile(
    r"(?i)default|optional|required|\d|默认|預設|可选|可選|选填|選填|必|デフォルト|任意|기본|선택|필수"
)
_BRACKETS = re.compile(r" ?[(（\[]([^()（）\[\]\n]{1,300}+)[)）\]]")
_PARTS = re.compile(r"[,;，；、] ?")
_MARKED_DEFAULT = re.compile(
    r"""(?<![\w.-])(['"`]?)([\w.-]++)\1 ?[(（](?:the )?(?:default|默认值?|預設)[)）]"""
)
_LABEL = re.compile(r"(?i)(optional|required|可选|必填)[:：,，] ?")
_TAIL = re.compile(r"[,;，；] ?([^,;，；]{1,60}+)$")
_LISTING = re.compile(r"[,;:，；：、\n]|\b(?:and|or|with|if|when|unless)\b")
_CONDITION = re.compile(r"(?i)\b(?:if|when|unless|for|otherwise)\b|时|時|若|如果")


def _edit(draft: Draft) -> None:
    for node in draft.described():
        text = node.schema["description"]
        schema = _facts(node, draft)
        if ("enum" in schema or _HINT.search(text)) and "```" not in text:
            required = node.required if node.keyword == "properties" else None
            draft.describe(node, _without_echoes(text, schema, required))


def _facts(node: Node, draft: Draft) -> dict[str, Any]:
    """The keywords that prose about this schema may be repeating, wherever a generator has put them."""
    schema = without_null(node.schema)
    if "$ref" in schema:
        for references in draft.references:
            if node.path.startswith(references.root.path) and (target := references.target(schema)):
                schema = target.schema | schema
    items = schema.get("items")
    return {"enum": items["enum"]} | schema if isinstance(items, dict) and "enum" in items else schema


def _without_echoes(text: str, schema: dict[str, Any], required: bool | None) -> str:
    if "default" in schema:
        text = _MARKED_DEFAULT.sub(lambda m: m[1] + m[2] + m[1] if m[2] == schema["default"] else m[0], text)
    parts = sentences(text)
    replacements = {}
    for index, (sentence, _) in enumerate(parts):
        shorter = _shorten(sentence, schema, required, is_first=index == 0)
        if shorter != sentence:
            replacements[index] = shorter
    return without_sentences(parts, replacements) if replacements else text


def _shorten(sentence: str, schema: dict[str, Any], required: bool | None, *, is_first: bool) -> str:
    body = sentence.rstrip(".。")
    stop = sentence[len(body) :]
    if not body:
        return sentence
    if judge(body, schema, required):
        return ""
    if is_first and (label := _LABEL.match(body)) and judge(label[1], schema, required):
        if not _CONDITION.match(body, label.end()):
            body = body[label.end() :]

    def without_brackets(match: re.Match[str]) -> str:
        # Further in, a remark may be about some part of the value: "a name (required) and an age".
        is_ours = match.start() == 0 or (is_first and not _LISTING.search(body, 0, min(match.start(), 300)))
        is_last = match.start() == 0 or match.end() == len(body)
        return _shorten_remark(match, schema, required if is_ours and is_last else None)

    body = _BRACKETS.sub(without_brackets, body).lstrip()
    head, colon, rest = body.replace("：", ":").partition(":")
    if colon and is_first and "enum" in schema and judge(rest.strip(), {"enum": schema["enum"]}, None):
        body = body[: len(head)]
    elif (tail := _TAIL.search(body, max(len(body) - 64, 0))) and not _CONDITION.search(body):
        if _BRACKETS.sub("", body) == body and judge(
            tail[1], {k: schema[k] for k in schema if k == "default"}, None
        ):
            body = body[: tail.start()]
    return body + stop if body else ""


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
    return match[0].replace(match[1], ", ".join(kept)) if kept else ""


RULE = Rule("schema-echo", "safe", "Removes a clause that repeats the schema exactly.", _edit)

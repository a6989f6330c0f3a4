"""Facts that the text states, and that the schema lacks or contradicts."""

import re
from collections.abc import Iterator

from mcp_trim_json import NUMBERS

from ..schema.outline import ELEMENTS
from ..schema.walk import Node
from ..text import stated
from .advice import in_python, literal, python_type
from .audited_tool import AuditedTool, description, has, types
from .findings import Finding, finding, quoted

_MARKED_REQUIRED = re.compile(r"(?i)(?:^|, ?)(?:required|必填)(?:,|$)")  # As in `id (str, required): ...`.
_NUMERIC = {"integer", "number"}
_NO_BOUND = 2**31 - 1  # Generators write the limits of an integer type where the author set none.


def agreement(tool: AuditedTool) -> Iterator[Finding]:
    named = stated.named_as_required(tool.text)
    named.update(name for name, entry in tool.documented.items() if _MARKED_REQUIRED.search(entry.type))
    for node, name in tool.parameters.items():
        documented = tool.documented[name].text if name in tool.documented else ""
        texts = [text for text in (description(node.schema), documented) if text]
        if (name in named or any(map(stated.says_required, texts))) and not node.required:
            message = f"The text calls {quoted(name)} required, but `required` omits it."
            python = in_python(node, python_type(tool, node).removesuffix(" | None"))
            fix = f"Add it to `required`, or correct the text. {python}, with no default"
            yield tool.finding("not-required", node, message, fix)
        for check in (_choices, _range, _default):
            if found := next(filter(None, (check(tool, node, text) for text in texts)), None):
                yield found
    yield from _unknown_parameters(tool)


def _choices(tool: AuditedTool, node: Node, text: str) -> Finding | None:
    facets = tool.facets(node, ELEMENTS)
    kinds = set(types(facets)) - {"array"}
    is_numeric = bool(kinds) and kinds <= _NUMERIC
    if has(facets, "enum", "const", "pattern", "format") or not (kinds == {"string"} or is_numeric):
        return None
    choices: list[object] = [*stated.stated_choices(text)]
    if node.name in choices:  # As in "give one of: id, url", which is about parameters.
        return None
    if is_numeric:
        choices = [stated.number(str(choice)) for choice in choices]
    default = node.schema.get("default")
    if not choices or None in choices or (isinstance(default, str) and default and default not in choices):
        return None  # A default that isn't listed shows that the list is not the whole story.
    message = f"The text lists the choices {quoted(choices)}, but the schema has no `enum`."
    python = in_python(node, python_type(tool, node, literal(choices)))
    return tool.finding("prose-choices", node, message, f"Add them as `enum`. {python}")


def _is_bounded(facets: list[Node], *keywords: str) -> bool:
    bounds = [facet.schema.get(keyword) for facet in facets for keyword in keywords]
    return any(isinstance(bound, NUMBERS) and -_NO_BOUND < bound < _NO_BOUND for bound in bounds)


def _range(tool: AuditedTool, node: Node, text: str) -> Finding | None:
    facets = tool.facets(node)
    kinds = set(types(facets))
    if not kinds or not kinds <= _NUMERIC or has(facets, "enum", "const"):
        return None
    sides = zip(("minimum", "maximum"), ("ge", "le"), stated.stated_range(text), strict=True)
    missing = [
        (keyword, argument, bound)
        for keyword, argument, bound in sides
        if bound is not None
        and abs(bound) < _NO_BOUND
        and not _is_bounded(facets, keyword, f"exclusive{keyword.title()}")
    ]
    if not missing:
        return None
    given = " and ".join(f"a {keyword} of {bound}" for keyword, _, bound in missing)
    keywords = ", ".join(f'"{keyword}": {bound}' for keyword, _, bound in missing)
    arguments = [f"{argument}={bound}" for _, argument, bound in missing]
    python = in_python(node, python_type(tool, node), *arguments)
    message = f"The text gives {given}, which the schema lacks."
    return tool.finding("prose-range", node, message, f"Add {keywords}. {python}")


def _default(tool: AuditedTool, node: Node, text: str) -> Finding | None:
    # A null or empty default is how a signature says that the server chooses, so it contradicts nothing.
    actual = node.schema.get("default")
    if actual is None or actual == "" or (written := stated.stated_default(text)) is None:
        return None
    word = re.sub("[`'\"]", "", written).lower()
    if isinstance(actual, bool):
        differs = word == str(not actual).lower()
    elif isinstance(actual, NUMBERS):
        differs = stated.number(word) not in (None, actual, float(str(actual)))
    else:
        enums = [facet.schema.get("enum") for facet in tool.facets(node)]
        choices = [str(choice).lower() for enum in enums if isinstance(enum, list) for choice in enum]
        is_value = word in choices or written[0] in "`'\"" or f"default: {word}" in text.lower()
        differs = isinstance(actual, str) and is_value and word not in actual.lower()
    if not differs:
        return None
    message = f"The text gives the default as {written}, and the schema as {quoted(actual)}."
    fix = "Make `default` the value that the server really uses, and take it out of the text."
    return tool.finding("default-mismatch", node, message, fix)


def _unknown_parameters(tool: AuditedTool) -> Iterator[Finding]:
    known = {node.name for node in tool.nodes} | tool.declared(tool.root)
    for name in tool.documented:
        if name.rpartition(".")[2] not in known and name not in known:  # `filter.status` names a property.
            message = f"The description documents {quoted(name)}, which is not in the schema."
            fix = "Add the parameter to the schema, or correct or delete its line in the description."
            yield finding("unknown-parameter", tool.name, "/description", message, fix)

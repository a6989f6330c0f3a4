"""Counts the tokens that a model reads. The tokenizer takes 65 MB, so it is loaded at the first count."""

from collections.abc import Iterable

from mcp_trim.protocol import jsonrpc
from mcp_trim.protocol.clients import View, model_view

TOKENIZER = "o200k_base"


def model_text(tool: object, view: View = "standard") -> bytes:
    """As compact JSON, without the keys and the envelope that differ from one model API to the next."""
    return jsonrpc.dumps(list(model_view(tool, view).values()))


def text_tokens(texts: Iterable[bytes]) -> list[int]:
    import toktok

    return list(toktok.batch_count([text.decode() for text in texts], TOKENIZER))


def tool_tokens(tools: Iterable[object], view: View = "standard") -> list[int]:
    """For each tool, the tokens that a client with this view hands its model on every request."""
    return text_tokens(model_text(tool, view) for tool in tools)

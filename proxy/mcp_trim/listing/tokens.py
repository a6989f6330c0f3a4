"""Counts the tokens that a model reads. Import it only where they are shown: the tokenizer takes 65 MB."""

from collections.abc import Iterable

import toktok

from mcp_trim.protocol import jsonrpc

TOKENIZER = "o200k_base"


def tool_tokens(tools: Iterable[object]) -> list[int]:
    """For each tool, the tokens of what a client hands the model: its name, description and input schema."""
    views = [[jsonrpc.member(tool, key) for key in ("name", "description", "inputSchema")] for tool in tools]
    return list(toktok.batch_count([jsonrpc.dumps(view).decode() for view in views], TOKENIZER))

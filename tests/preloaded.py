"""Work that the fork server of `forked` does once, and that each of its programs would repeat."""

import gc

from mcp_trim.listing.tokens import tool_tokens

tool_tokens([{"name": "any"}])  # Loading the tokenizer takes longer than most tests do.
gc.freeze()  # Or else each fork's first collection would copy every page.

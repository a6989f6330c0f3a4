"""The opt-in features that look at calls: hidden tools, tools on demand, and the guard."""

from mcp_trim.gate.gate import Gate

__all__ = ["Gate"]

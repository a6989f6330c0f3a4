"""The record of what each session saved: one SQLite file that `serve` and every `wrap` share."""

from mcp_trim.ledger.recorder import Ledger

__all__ = ["Ledger"]

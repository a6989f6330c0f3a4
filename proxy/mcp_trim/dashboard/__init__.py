"""The pages that show what each session saved, and why."""

from mcp_trim.dashboard.refusal_page import refusal_page
from mcp_trim.dashboard.routes import Dashboard

__all__ = ["Dashboard", "refusal_page"]

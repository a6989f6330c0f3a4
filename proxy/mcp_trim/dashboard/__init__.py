"""The pages that show what each session saved, and why."""

from mcp_trim.dashboard.routes import Dashboard, refusal_page

__all__ = ["Dashboard", "refusal_page"]

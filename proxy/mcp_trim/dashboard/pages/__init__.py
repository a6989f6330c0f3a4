"""What each page shows. A function here gathers it, and the template of the same name lays it out."""

from mcp_trim.dashboard.pages.overview import connect, overview
from mcp_trim.dashboard.pages.sessions import session, sessions
from mcp_trim.dashboard.pages.tool import tool
from mcp_trim.dashboard.pages.upstream import upstream

PAGES = {page.__name__: page for page in (overview, sessions, session, upstream, tool, connect)}

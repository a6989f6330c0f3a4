"""`mcp-trim` with short waits, for the tests of pages. Those of the ledger keep the real ones."""

import os

import jinja2

from mcp_trim import __main__
from mcp_trim.base import limits
from mcp_trim.dashboard import templating
from mcp_trim.ledger import recorder

if __name__ == "__main__":
    recorder._GATHER_SECONDS = recorder._BETWEEN_WRITES_SECONDS = 0.02
    limits.SILENT_SECONDS = float(os.environ.get("SILENT_SECONDS", limits.SILENT_SECONDS))
    templating._TEMPLATES.bytecode_cache = jinja2.FileSystemBytecodeCache(os.environ["COMPILED_TEMPLATES"])
    __main__.main()

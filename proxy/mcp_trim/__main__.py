from mcp_trim.cli import main

main(prog_name="mcp-trim")

from mcp_trim.cli import main

main()

# The sidecar with a stdio server inside it. From the repository's root:
#   docker compose -f docker/compose.stdio.yaml up --build
# The output has the dashboard's link and the entry for your client, both with the access token.
name: mcp-trim-stdio

services:
  proxy:
    build:
      context: ..
      dockerfile: docker/Dockerfile
      args:
        PYTHON_SERVERS: mcp-server-time==2026.10.19 # Or NODE_SERVERS, for packages from npm.
    command: ["--", "mcp-server-time", "--local-timezone", "UTC"]
    environment:
      MCP_TRIM_TOKEN: ${MCP_TRIM_TOKEN:-} # If empty, one is generated and kept in the volume.
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["data:/data"]
    tmpfs: [/tmp]
    init: true # Collects the processes that a server leaves behind.
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped

volumes:
  data:

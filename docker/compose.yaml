# The sidecar beside a sample server. From the repository's root:
#   docker compose -f docker/compose.yaml up --build
# The output has the dashboard's link and the entry for your client, both with the access token.
name: mcp-trim

x-built-here: &built-here
  build:
    context: ..
    dockerfile: docker/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  proxy:
    <<: *built-here
    command: ["http://sample:8000/mcp"] # For a server on the host: http://host.docker.internal:PORT/mcp
    environment:
      MCP_TRIM_TOKEN: ${MCP_TRIM_TOKEN:-} # If empty, one is generated and kept in the volume.
    ports: ["127.0.0.1:8787:8787"]
    volumes: ["data:/data"]
    extra_hosts: ["host.docker.internal:host-gateway"]
    depends_on: [sample]
    restart: unless-stopped

  sample: # Put your own server here.
    <<: *built-here
    entrypoint: [python3, -m, mcp_trim.sample_server, --host, 0.0.0.0, --port, "8000"]
    healthcheck:
      disable: true # The image's check is for the proxy.
    restart: unless-stopped

volumes:
  data:

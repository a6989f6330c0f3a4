# Every setting of mcp-trim. All are optional, and the top-level values shown are the defaults.
# docs/configuration.md says where this file lives. Edits apply without a restart, but for host and port.

host: 127.0.0.1         # Any address but loopback makes the proxy require its token.
port: 8787
public_url:             # The address that clients use, if it differs: https://tools.example.com/trim
allowed_hosts: []       # Names besides loopback that Host and Origin may carry.
retention_days: 90      # Older sessions leave the ledger, unless another config that shares it asks for longer.

# These apply to all upstreams. Any of them may also stand under one upstream.
mode: strip             # strip removes filler, annotate marks it, observe only measures it.
level: safe             # safe: what the same tool already says. compact: also what another tool says.
                        # brief: most of each tool's documentation, until the model needs it.
on_demand: false        # true: list a search and the pinned tools, and no others.
guard: false            # true: check a call's arguments, and stop retry loops.
whole_lists: false      # A client with a tool search of its own stays on safe. true: its search is off.
clients:                # These five settings and `tools` for one client, by the name that `install` uses.
  # cline: {level: brief, tools: {hide: [delete_*]}}
rules:                  # An upstream's own rule choices add to these.
  skip: []              # Rules to leave out. `mcp-trim rules` lists them.
  keep: []              # Never trim these. Globs of the form TOOL or TOOL/PARAMETER.
  filler: []            # Your own filler phrases. {name} stands for the parameter's name.
ca_file:                # PEM certificates to trust besides the system's. Relative to this file.
connect_timeout: 10     # Seconds to connect, or to wait for a stdio server's unfinished line or its lock.
read_timeout:           # Seconds of silence after which a reply is given up. By default, never.
keepalive_seconds: 30   # An SSE stream that is silent this long gets a comment, so that clients keep it.
idle_seconds: 1800      # A `command` that no client has used for this long is stopped.
max_children: 32        # The most copies of one `command` that run at once.
log_stderr: false       # true: log a `command`'s stderr after its start too. It may hold a call's arguments.

upstreams:
  images:               # Served at /mcp/images.
    url: http://127.0.0.1:8000/mcp
    transport: streamable-http  # Or sse, for 2024-11-05. Only shapes the client entries that are printed.
    headers:            # Added to each request, in place of the client's own. Host may be one.
      Authorization: Bearer ${IMAGES_KEY}  # From the environment. Works in url, ca_file and oauth too.
    rules:
      keep: ["deal_image/width"]
      filler: ["{name} for the job"]
    describe:           # Descriptions that a person wrote. They are never trimmed.
      deal_image:
        description: Resizes an image and returns the path of the new file.
        parameters:
          width: Target width in pixels
    tools:              # Globs.
      only: ["deal_*"]  # List only these.
      hide: ["*_admin"] # Never list or call these.
      pin: [deal_image] # With on_demand or brief, list these whole.
    guard_failures: 3   # With guard, the same call failing this many times in a row is a loop.
    guard_pause_seconds: 30  # How long that call is then refused.

  hosted:
    url: https://mcp.example.com/mcp
    oauth:              # Only where `mcp-trim login hosted` can't register itself.
      client_id: my-client
      client_secret: ${HOSTED_SECRET}
      scopes: [read]    # By default, what the server asks for.
      redirect_port: 8790  # By default, any free port.
      redirect_host: 127.0.0.1  # Or localhost, if the client was registered with that.
      account: work     # Keeps this login apart from another at the same URL.
      assume_pkce: false  # true: go on with an issuer that supports PKCE but doesn't say so.
      send_resource: true # false: for an issuer that refuses `resource`. Unset, only Microsoft's gets none.
      authorization_parameters: {login_hint: me@example.com}  # Added to the address that you open.

  time:                 # A stdio server, which `serve` starts and serves at /mcp/time.
    command: [uvx, mcp-server-time]  # In place of url. ${VAR} works here, and in env and cwd.
    env: {TZ: Europe/Warsaw}         # Besides these it gets only PATH, HOME and the like.
    cwd: .              # Relative to this file.

  git:                  # Neither url nor command: settings for `mcp-trim wrap --name git`.
    level: compact

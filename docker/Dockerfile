# From the repository's root: docker build -f docker/Dockerfile -t mcp-trim .
# BASE needs glibc on x86-64 or Arm64, a shell, CA certificates and Python 3.11 or newer with venv.
# Alpine won't do: the tokenizer has no wheel for musl.
ARG BASE=docker.io/library/python:3.13-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
COPY docker/requirements.txt /source/
RUN python3 -m venv /opt/mcp-trim \
    && /opt/mcp-trim/bin/pip install --no-deps --only-binary :all: -r /source/requirements.txt
COPY pyproject.toml README.md LICENSE /source/
COPY proxy /source/proxy
COPY rules /source/rules
RUN /opt/mcp-trim/bin/pip install --no-deps /source \
    && /opt/mcp-trim/bin/pip check \
    && /opt/mcp-trim/bin/pip uninstall --yes pip setuptools

FROM ${BASE}
LABEL org.opencontainers.image.title="mcp-trim" org.opencontainers.image.licenses="MIT"
# Stdio servers to add, and what they need from apt. Each is a list with spaces between its items.
ARG PYTHON_SERVERS="" NODE_SERVERS="" SYSTEM_PACKAGES=""
RUN set -e; \
    if [ -n "$NODE_SERVERS$SYSTEM_PACKAGES" ]; then \
        apt-get update; \
        apt-get install --yes --no-install-recommends $SYSTEM_PACKAGES ${NODE_SERVERS:+nodejs npm}; \
        rm -r /var/lib/apt/lists/*; \
    fi; \
    if [ -n "$NODE_SERVERS" ]; then \
        npm install --global --prefix /opt/servers --cache /tmp/npm $NODE_SERVERS; \
        rm -r /tmp/npm; \
    fi; \
    if [ -n "$PYTHON_SERVERS" ]; then \
        python3 -m venv /opt/servers; \
        /opt/servers/bin/pip install --no-cache-dir $PYTHON_SERVERS; \
    fi
COPY --from=build /opt/mcp-trim /opt/mcp-trim
# Group 0 is for platforms that choose the user themselves.
RUN mkdir /config /data && chown 10001:0 /data && chmod 770 /data
ENV PATH=/opt/mcp-trim/bin:/opt/servers/bin:/usr/local/bin:/usr/bin:/bin \
    PYTHONDONTWRITEBYTECODE=1 \
    MCP_TRIM_CONFIG=/config/config.yaml \
    MCP_TRIM_DATA_DIR=/data \
    PORT=8787
USER 10001:10001
VOLUME /data
EXPOSE 8787
# http.client, since urllib would send the check to HTTP_PROXY.
HEALTHCHECK --interval=30s --timeout=5s --start-period=10s CMD ["python3", "-c", "import http.client, os; c = http.client.HTTPConnection('127.0.0.1', int(os.environ['PORT'])); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
# `exec` makes the proxy the process that gets SIGTERM. Arguments are those of `mcp-trim serve`.
ENTRYPOINT ["/bin/sh", "-c", "exec mcp-trim serve --host 0.0.0.0 --port \"$PORT\" \"$@\"", "mcp-trim"]
CMD []

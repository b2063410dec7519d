# The gateway with the three agents that it is tested with. docs/admins/operations.md says how to run it.
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
ARG PROFILE=release
RUN cargo install --locked --profile "$PROFILE" --features matrix-encryption --path . --root /usr/local

FROM node:20-bookworm-slim
RUN apt-get update \
    && apt-get install --yes --no-install-recommends ca-certificates curl git kubernetes-client openssh-client tini tzdata \
    && rm -rf /var/lib/apt/lists/*
COPY tests/agents/package.json tests/agents/package-lock.json /opt/agents/
RUN npm ci --prefix /opt/agents && npm cache clean --force
COPY --from=build /usr/local/bin/threadline /usr/local/bin/
ENV PATH=/opt/agents/node_modules/.bin:$PATH

# The home folder holds the config, the store, the agents' logins and sessions, and the workspace.
# It is `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
ENV HOME=/home/node
WORKDIR /home/node
VOLUME /home/node
EXPOSE 8787
HEALTHCHECK CMD ["curl", "--fail", "--silent", "http://127.0.0.1:8787/healthz"]
ENTRYPOINT ["tini", "--", "threadline"]

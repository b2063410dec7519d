# PostgreSQL, a gateway and its standby. docs/admins/postgres.md says more.
# Put POSTGRES_PASSWORD (letters and digits), TELEGRAM_BOT_TOKEN and ANTHROPIC_API_KEY into .env beside this file. Then:
#   docker compose up --build --detach
name: threadline

x-gateway: &gateway
  image: threadline:0.1.0
  restart: unless-stopped
  stop_grace_period: 45s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    THREADLINE_CONFIG: /config/config.toml
    DATABASE_URL: postgres://threadline:${POSTGRES_PASSWORD:?}@postgres/threadline
    TELEGRAM_BOT_TOKEN: ${TELEGRAM_BOT_TOKEN:?}
    ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:?}
  volumes:
    - ./config.toml:/config/config.toml:ro
    # The workspace and the agent's own files are shared, so a session resumes after a takeover.
    - home:/home/node
  depends_on:
    postgres: { condition: service_healthy }

services:
  postgres:
    image: postgres:15-bookworm
    restart: unless-stopped
    environment:
      POSTGRES_USER: threadline
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=threadline]
      interval: 5s
  first:
    <<: *gateway
    build: ..
    ports: ["127.0.0.1:8787:8787"]
  second:
    <<: *gateway
    pull_policy: never
    ports: ["127.0.0.1:8788:8787"]

volumes:
  database:
  home:

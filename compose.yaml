# Two servers that act as one, on the project in $PROJECT (by default the example shop). See docs/serving.md.
x-reach: &reach
  build: .
  restart: unless-stopped
  init: true
  stop_grace_period: 90s # requests get 30 seconds, and a call under way up to 60
  environment:
    REACH_STORAGE__DATABASE: postgresql://reach@postgres/reach
    REACH_STORAGE__REDIS: redis://redis/0
    REACH_STORAGE__KEY: ${STORAGE_KEY:-} # without it, both use the key file in the volume `state`
    REACH_JOBS__CALLBACK_URL: ${CALLBACK_URL:-http://reach:8000}
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?choose a password for the database}
  volumes:
    - ${PROJECT:-.}:/project
    - state:/project/.reach
  depends_on:
    postgres: {condition: service_healthy}
    redis: {condition: service_healthy}

services:
  reach:
    <<: *reach
    ports: ["127.0.0.1:8000:8000"]
  reach-2:
    <<: *reach
    ports: ["127.0.0.1:8001:8000"]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: *password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck: {test: [CMD, pg_isready, --host, 127.0.0.1, --username, reach], interval: 2s, retries: 30}
  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck: {test: [CMD, redis-cli, ping], interval: 2s, retries: 30}

volumes:
  database:
  state:

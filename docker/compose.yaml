# Copy env.example to .env and fill it in, then: docker compose up --detach
# With an NVIDIA GPU:                            docker compose --profile gpu up --detach
name: scanroom

x-scanroom: &scanroom
  build: { context: .., dockerfile: docker/Dockerfile, target: cpu }
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  environment:
    SCANROOM_DATABASE_URL: postgresql://scanroom:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres/scanroom
    SCANROOM_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in docker/.env}@redis:6379/0
    SCANROOM_PUBLIC_URL: ${PUBLIC_URL:-http://localhost:8000}
  volumes:
    - data:/data
    - type: bind
      source: ${SLIDES:?set it in docker/.env}
      target: /slides
      read_only: true
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

x-health: &health
  interval: 30s
  timeout: 10s
  retries: 3
  start_period: 60s

services:
  web:
    <<: *scanroom
    command: [web, --host, 0.0.0.0]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://localhost:8000/healthz')"]

  watcher:
    <<: *scanroom
    command: [watch, /slides]
    healthcheck:
      <<: *health
      test: [CMD, scanroom, alive, watcher]

  worker:
    <<: *scanroom
    command: [worker]
    healthcheck: &worker-health
      <<: *health
      test: [CMD, scanroom, alive, worker]

  gpu-worker:
    <<: *scanroom
    profiles: [gpu]
    build: { context: .., dockerfile: docker/Dockerfile, target: gpu }
    command: [worker, --queue, gpu]
    healthcheck: *worker-health
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: all, capabilities: [gpu] }]

  redis:
    image: redis:7-alpine
    restart: unless-stopped
    user: redis
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in docker/.env}
    # Messages are only hints, so Redis keeps nothing on disk.
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  postgres:
    image: postgres:16-bookworm
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: scanroom
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      <<: *health
      interval: 5s
      test: [CMD, pg_isready, --host, localhost, --username, scanroom]

volumes:
  data:
  database:

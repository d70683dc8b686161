# A team installation on one machine. docs/deployment.md explains it, and the three values to put in .env.
name: contourloop

x-app: &app
  image: contourloop
  pull_policy: never
  init: true
  restart: unless-stopped
  environment:
    CONTOURLOOP_URL: https://${DOMAIN:?the name people will open}
    CONTOURLOOP_SECRET_KEY: ${SECRET_KEY:?50 or more random characters}
    CONTOURLOOP_FILES: /files
    DATABASE_URL: postgres://contourloop:${DATABASE_PASSWORD:?random letters and digits}@database/contourloop
    CELERY_BROKER_URL: redis://broker/0
  volumes:
    - files:/files
    - backups:/backups

x-worker: &worker
  <<: *app
  depends_on:
    web: { condition: service_healthy } # It migrates the database.

services:
  web:
    <<: *app
    build: .
    command: [serve, --host=0.0.0.0, --no-workers]
    depends_on:
      database: { condition: service_healthy }
      broker: { condition: service_started }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/live/')"]
      interval: 10s
      start_period: 60s

  interactive:
    <<: *worker
    command: [worker, interactive, adaptation]

  imports:
    <<: *worker
    command: [worker, imports, exports, proposals, reports]
    cpu_shares: 256

  training:
    <<: *worker
    command: [worker, training]
    cpu_shares: 64

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: contourloop
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=contourloop]
      interval: 5s

  broker:
    image: redis:7.2
    restart: unless-stopped
    command: [redis-server, --save, ""] # The database is the record of every job.

  proxy:
    image: caddy:2
    restart: unless-stopped
    command: [caddy, reverse-proxy, "--from=${DOMAIN}", --to=web:8000]
    ports: ["80:80", "443:443"]
    volumes:
      - certificates:/data

volumes:
  backups:
  certificates:
  database:
  files:

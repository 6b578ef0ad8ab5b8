name: claimtriage

services:
  service: &service
    build: .
    command: [serve, --host, 0.0.0.0, --workers, "${CLAIMTRIAGE_WORKERS:-1}"]
    environment:
      CLAIMTRIAGE_DATABASE_URL: postgresql://claimtriage@database/claimtriage
      # Apart from the URL, where characters such as @ and / would need escaping.
      PGPASSWORD: &password ${POSTGRES_PASSWORD:?copy .env.example to .env and choose a password}
    ports:
      - ${CLAIMTRIAGE_ADDRESS:-127.0.0.1}:${CLAIMTRIAGE_PORT:-8000}:8000
    volumes:
      - state:/state
    depends_on:
      database:
        condition: service_healthy
    init: true  # as process 1, a command such as train would ignore SIGTERM
    stop_grace_period: 90s  # accepted requests get 60 s, and the last batch may wait 20 s for the write lock
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  # With --profile replicas: a second replica, which shares nothing but the database, and nginx in front of both.
  replica:
    <<: *service
    profiles: [replicas]
    ports: []
    volumes: []

  proxy:
    image: nginx:stable
    profiles: [replicas]
    ports:
      - ${CLAIMTRIAGE_ADDRESS:-127.0.0.1}:${CLAIMTRIAGE_PROXY_PORT:-8080}:8080
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:  # nginx looks the names up only when it starts
      service: {condition: service_started, restart: true}
      replica: {condition: service_started, restart: true}
    restart: unless-stopped

  database:
    image: postgres:17
    shm_size: 256mb  # parallel queries and vacuums can need more than Docker's 64 MB
    environment:
      POSTGRES_USER: claimtriage
      POSTGRES_PASSWORD: *password
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the image's temporary first-start server answers on the socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, claimtriage]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

volumes:
  state:
  database:

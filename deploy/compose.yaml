# Three nodes behind nginx, with RabbitMQ and Redis, at http://localhost:8080.
#
#   (umask 077 && ./secrets.sh > .env)
#   docker compose up --build --detach

x-open-files: &open-files
  nofile: { soft: 200000, hard: 200000 }

x-node: &node
  build: ..
  environment:
    THUMP_API_KEY: ${THUMP_API_KEY:?write .env with secrets.sh}
    THUMP_TOKEN_SECRET: ${THUMP_TOKEN_SECRET:?write .env with secrets.sh}
    THUMP_AMQP_URL: amqp://thump:${RABBITMQ_PASSWORD:?write .env with secrets.sh}@rabbitmq:5672/
    THUMP_REDIS_URL: redis://:${REDIS_PASSWORD:?write .env with secrets.sh}@redis:6379/0
    THUMP_LOG_FORMAT: json
    THUMP_ALLOWED_ORIGINS: # passed on from .env, if it is there
  depends_on: [rabbitmq, redis] # a node waits until they answer
  read_only: true
  cap_drop: [ALL]
  ulimits: *open-files
  stop_grace_period: 30s # more than --drain
  restart: unless-stopped

services:
  thump1: { <<: *node, hostname: thump1 }
  thump2: { <<: *node, hostname: thump2 }
  thump3: { <<: *node, hostname: thump3 }

  nginx:
    image: nginx:1.28-alpine
    ports: ["127.0.0.1:8080:8080"] # add TLS in nginx.conf before you open this wider
    volumes: ["./nginx.conf:/etc/nginx/nginx.conf:ro"]
    depends_on:
      thump1: { condition: service_healthy }
      thump2: { condition: service_healthy }
      thump3: { condition: service_healthy }
    ulimits: *open-files
    stop_signal: SIGTERM # the image's SIGQUIT would wait for every WebSocket to end
    restart: unless-stopped

  rabbitmq:
    image: rabbitmq:4.2-alpine
    hostname: rabbitmq # its data is filed under this name
    environment:
      RABBITMQ_DEFAULT_USER: thump
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
    ports: ["127.0.0.1:5672:5672"] # for backends that publish over AMQP
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    restart: unless-stopped

  redis:
    image: redis:7.4-alpine
    command: [redis-server, --appendonly, "yes", --maxmemory-policy, noeviction, --requirepass, "${REDIS_PASSWORD}"]
    volumes: ["redis:/data"]
    restart: unless-stopped

volumes:
  rabbitmq:
  redis:

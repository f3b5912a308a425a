# One server and its PostgreSQL. docs/deployment.md has the steps.
name: submit-queue

services:
  submit-queue:
    build: ..
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy
    environment:
      SUBMIT_QUEUE_APP_ID: ${SUBMIT_QUEUE_APP_ID:?set it in deploy/.env}
      SUBMIT_QUEUE_WEBHOOK_SECRET: ${SUBMIT_QUEUE_WEBHOOK_SECRET:?set it in deploy/.env}
      SUBMIT_QUEUE_PRIVATE_KEY: ${SUBMIT_QUEUE_PRIVATE_KEY:?set it in deploy/.env}
      SUBMIT_QUEUE_DATABASE_URL: postgres://submit_queue@postgres:5432/submit_queue?sslmode=disable
      # Apart from the URL, the password needs no escaping.
      PGPASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    # Every other setting in the file reaches the server too.
    env_file: .env
    ports:
      # Put a proxy that speaks HTTPS in front of it.
      - "127.0.0.1:8080:8080"
    volumes:
      - mirrors:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # A landing in progress may take 25 seconds to finish.
    stop_grace_period: 40s

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: submit_queue
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in deploy/.env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=submit_queue]
      interval: 5s
      retries: 12

volumes:
  database:
  mirrors:

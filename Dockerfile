# Older releases of Go have known vulnerabilities that this program can reach.
FROM golang:1.26.10-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X github.com/submit-queue/submit-queue/app.release=${VERSION}" -o /submit-queue .

FROM debian:bookworm-slim
# tini reaps the helpers of a git that was stopped; curl is for the health check.
RUN apt-get update \
 && apt-get install -y --no-install-recommends ca-certificates curl git tini \
 && rm -rf /var/lib/apt/lists/* \
 && groupadd --gid 10001 submit-queue \
 && useradd --uid 10001 --gid 10001 --home-dir /data --shell /usr/sbin/nologin submit-queue \
 && install -d -o 10001 -g 10001 -m 0700 /data
COPY --from=build /submit-queue /usr/local/bin/submit-queue
USER 10001:10001
WORKDIR /data
ENV SUBMIT_QUEUE_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --timeout=5s CMD curl --fail --silent --noproxy '*' http://127.0.0.1:${PORT:-8080}/readyz || exit 1
ENTRYPOINT ["tini", "--", "submit-queue"]
CMD ["serve"]

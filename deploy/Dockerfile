# Build from the root of the repository: docker build -f deploy/Dockerfile -t rocketlet .
FROM --platform=$BUILDPLATFORM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH VERSION
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /rocketlet ./cmd/rocketlet

# Compose files written for Apache RocketMQ's image expect a shell, this user and these folders.
FROM alpine:3.22
RUN addgroup -g 3000 rocketmq \
 && adduser -D -u 3000 -G rocketmq rocketmq \
 && install -d -o rocketmq -g rocketmq /home/rocketmq/store
ENV ROCKETMQ_HOME=/home/rocketmq/rocketlet
ENV PATH=$ROCKETMQ_HOME/bin:$PATH \
    ROCKETLET_DEFAULTS_FILE=$ROCKETMQ_HOME/conf/defaults.conf \
    ROCKETLET_ADDRESSES_FILE=/tmp/rocketlet-addresses.json
COPY --chown=3000:3000 --chmod=755 deploy/image $ROCKETMQ_HOME
COPY --from=build /rocketlet $ROCKETMQ_HOME/bin/
USER 3000:3000
WORKDIR $ROCKETMQ_HOME/bin
EXPOSE 9876 10909 10911 10913 8081
HEALTHCHECK --interval=5s --timeout=5s --start-period=10s --start-interval=200ms CMD ["rocketlet", "health"]
ENTRYPOINT ["entrypoint"]

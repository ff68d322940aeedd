# Programs on the host use 127.0.0.1:9876 as their nameserver, and other services use rocketlet:9876.
services:
  rocketlet:
    image: rocketlet
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    # command: --dev  # for tests: throw-away data and the test controls
    ports:
      # Keep the broker's ports the same on both sides: routes carry the inner number.
      - 127.0.0.1:9876:9876 # nameserver
      - 127.0.0.1:10909:10909 # broker, for clients on the VIP channel
      - 127.0.0.1:10911:10911 # broker
      - 127.0.0.1:10913:10913 # HTTP API and console
      - 127.0.0.1:8081:8081 # gRPC
    volumes:
      - store:/home/rocketmq/store
    restart: unless-stopped

volumes:
  store:

# One broker on three replicas, and two nameservers. Any one container may be lost.
#
#   echo "DLEGER_SECRET=$(openssl rand -hex 16)" > .env
#   docker compose up
#
# Other services use nameserver0:9876;nameserver1:9876. Routes carry the containers' own addresses, so
# for programs on the host, use `make cluster` instead. The consoles are at 127.0.0.1:10913, 10923 and 10933.
x-server: &server
  image: rocketlet
  pull_policy: never # it is built here
  restart: unless-stopped

x-member: &member
  <<: *server
  environment:
    ROCKETLET_D_LEGER_SECRET: ${DLEGER_SECRET:?set it to 16 or more random characters}
  depends_on: [nameserver0, nameserver1]

services:
  nameserver0:
    <<: *server
    build:
      context: ../..
      dockerfile: deploy/Dockerfile
    command: nameserver
  nameserver1:
    <<: *server
    command: nameserver
  broker0:
    <<: *member
    command: broker -c /etc/rocketlet/broker.conf dLegerSelfId=n0
    ports:
      - 127.0.0.1:10913:10913
    volumes:
      - ./broker.conf:/etc/rocketlet/broker.conf:ro
      - store0:/home/rocketmq/store
  broker1:
    <<: *member
    command: broker -c /etc/rocketlet/broker.conf dLegerSelfId=n1
    ports:
      - 127.0.0.1:10923:10913
    volumes:
      - ./broker.conf:/etc/rocketlet/broker.conf:ro
      - store1:/home/rocketmq/store
  broker2:
    <<: *member
    command: broker -c /etc/rocketlet/broker.conf dLegerSelfId=n2
    ports:
      - 127.0.0.1:10933:10913
    volumes:
      - ./broker.conf:/etc/rocketlet/broker.conf:ro
      - store2:/home/rocketmq/store

volumes:
  store0:
  store1:
  store2:

# A workflow for a project that tests against RocketMQ. Copy it to .github/workflows/, and set
# the repository variable ROCKETLET_IMAGE to an image built from deploy/Dockerfile.
name: test
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    services:
      # The steps start once the image's health check passes.
      rocketmq:
        image: ${{ vars.ROCKETLET_IMAGE }}
        env:
          ROCKETLET_DEV: "true"
        ports:
          - 9876:9876
          - 10911:10911
          - 10913:10913
          - 8081:8081
    steps:
      - uses: actions/checkout@v4
      - run: mvn --batch-mode verify
        env:
          NAMESRV_ADDR: 127.0.0.1:9876

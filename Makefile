export CGO_ENABLED := 0

MODULES := . compat-tests examples/go
BINARY := bin/rocketlet$(shell go env GOEXE)
CONSOLE := broker/internal/console
FUZZTIME ?= 10s
ARGS ?=

.PHONY: help run cluster build dist test test-apache lint bench bench-console soak failover scale fuzz

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-14s %s\n", $$1, $$2 }' Makefile

run: build ## Start the nameserver and the broker; ARGS=--dev passes a flag
	@exec $(BINARY) $(ARGS)

cluster: build ## Start a nameserver and a replica group of three on this machine
	@exec sh scripts/cluster.sh $(BINARY) .cache/cluster $(ARGS)

build: ## Build bin/rocketlet
	go build -o $(BINARY) ./cmd/rocketlet

dist: ## Build the release's archives and the JUnit extension's jar in dist/; needs zip, a JDK and Maven
	@sh scripts/dist.sh

test: ## Run every test, real Java and Go clients included
	@[ -z "$$CI" ] || sh scripts/report-skips.sh
	go test -count=1 ./...
	cd compat-tests && go test -count=1 -timeout 30m ./...
	@sh scripts/report-skips.sh

test-apache: ## Run the client suites against Apache RocketMQ; needs a JDK and Maven
	@CI=true sh scripts/report-skips.sh
	cd compat-tests && ROCKETLET_TARGET=apache go test -count=1 -p 1 -timeout 90m ./...

lint: $(CONSOLE)/node_modules/.package-lock.json ## Check the console's types, and vet and lint every Go module; needs Node.js and golangci-lint
	cd $(CONSOLE) && npm run --silent check
	@for module in $(MODULES); do \
		echo "lint $$module"; \
		(cd $$module && go vet ./... && golangci-lint run ./...) || exit; \
	done

$(CONSOLE)/node_modules/.package-lock.json: $(CONSOLE)/package-lock.json
	cd $(CONSOLE) && npm ci --ignore-scripts --no-audit --no-fund

bench: ## Measure Rocketlet beside Apache RocketMQ; ARGS=-h lists the options
	cd compat-tests && go run ./bench $(ARGS)

bench-console: ## Time the console's requests over ten million messages; needs Chromium
	cd compat-tests && go run ./console/bench $(ARGS)

soak: ## Kill the broker again and again under load, and account for every message
	cd compat-tests && go run ./soak $(ARGS)

failover: ## Replace a group's leader 100 times under load, and account for every message; needs Linux and root
	cd compat-tests && go run ./cluster $(ARGS)

scale: ## Check memory and latency at large sizes and under overload; needs Linux and 11 GiB of disk
	cd compat-tests && go run ./scale $(ARGS)

fuzz: ## Run each fuzz target for FUZZTIME
	@sh scripts/fuzz.sh $(FUZZTIME)

PYTHON ?= python3.15
NODE_MAJOR := 26
BIN := .venv/bin
INSTALL := -m pip install --quiet --disable-pip-version-check
PIP := $(BIN)/python $(INSTALL)

NPM_INSTALL := npm install --loglevel=error --ignore-scripts --no-package-lock --no-audit --no-fund

# The real harnesses that the tests run, from their makers' packages: Codex from npm, and Claude Code (2.1.361) as its
# Python SDK bundles it.
CLAUDE_SDK ?= 0.2.207
CODEX_BIN ?= 0.182.0
export TWODIALS_TEST_HARNESSES := $(CURDIR)/.harnesses/$(CLAUDE_SDK)-$(CODEX_BIN)
HARNESSES := .harnesses/$(CLAUDE_SDK)-$(CODEX_BIN)/ready

# The agents that `make test-agents` adds, from their makers' npm packages.
OPENCODE ?= 1.19.6
PI ?= 1.12.0
export TWODIALS_TEST_AGENTS := $(CURDIR)/.harnesses/opencode-$(OPENCODE)-pi-$(PI)
AGENTS := .harnesses/opencode-$(OPENCODE)-pi-$(PI)/ready

# The local servers that `make test-local` runs, from conda-forge.
OLLAMA ?= 0.24.0
LLAMA_CPP ?= 9222
export TWODIALS_TEST_SERVERS := $(CURDIR)/.venv-local/$(OLLAMA)-$(LLAMA_CPP)
SERVERS := .venv-local/$(OLLAMA)-$(LLAMA_CPP)/ready
CONDA_CREATE := micromamba create --quiet --yes --override-channels --channel conda-forge

.PHONY: run test test-older test-agents test-litellm test-local test-install check measure benchmark screenshots require-node

run: .venv/installed
	$(BIN)/twodials $(ARGS)

test: .venv/installed-dev $(HARNESSES)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 $(ARGS)

test-older:
	$(MAKE) test CLAUDE_SDK=0.2.185 CODEX_BIN=0.169.0 ARGS="-m 'real and not litellm and not local and not agents' $(ARGS)"

test-agents: .venv/installed-dev $(HARNESSES) $(AGENTS)
	$(BIN)/pytest -m agents --numprocesses auto --maxprocesses 4 tests/conformance $(ARGS)

test-litellm: .venv/installed-dev .venv-litellm/installed $(HARNESSES)
	$(BIN)/pytest -m litellm $(ARGS)

test-local: .venv/installed-dev $(SERVERS) $(HARNESSES)
	$(BIN)/pytest -m local $(ARGS)

# Outside the checkout: from a wheel, and from the git URL of the last commit.
test-install: .venv/installed-dev $(HARNESSES)
	set -e; scratch=$$(mktemp -d); trap 'rm -rf "$$scratch" build' EXIT; \
	$(BIN)/python -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$$scratch" .; \
	for source in "$$scratch"/*.whl "git+file://$(CURDIR)"; do \
		$(PYTHON) -m venv --clear "$$scratch/venv"; \
		"$$scratch/venv/bin/python" $(INSTALL) --constraint constraints.txt "$$source"; \
		TWODIALS_TEST_PROGRAM="$$scratch/venv/bin/twodials" $(BIN)/pytest -k "the_demo_opens or names_levels_and_prices"; \
	done

check: .venv/installed-dev | require-node
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/pyright

measure: .venv/installed-dev $(HARNESSES)
	$(BIN)/python -m tests.lab.measure $(ARGS)

# From a wheel and with bytecode, as users install it.
benchmark: $(HARNESSES)
	$(PYTHON) -m venv --clear .venv-benchmark
	rm -rf build
	.venv-benchmark/bin/python $(INSTALL) --compile --constraint constraints.txt . pyte
	.venv-benchmark/bin/python -m benchmarks $(ARGS)

screenshots: .venv/installed-dev $(HARNESSES)
	$(BIN)/python -m screenshots.make $(ARGS)

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(PIP) --constraint constraints.txt --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --constraint constraints.txt --editable '.[dev]'
	touch $@

.venv-litellm/installed: tests/litellm-constraints.txt
	$(PYTHON) -m venv .venv-litellm
	.venv-litellm/bin/python $(INSTALL) --constraint $< 'litellm[proxy]'
	touch $@

# Apart, since Ollama crashes on llama.cpp's copy of a library that both have.
$(SERVERS):
	$(CONDA_CREATE) --prefix $(TWODIALS_TEST_SERVERS)/ollama 'ollama=$(OLLAMA)=cpu*'
	$(CONDA_CREATE) --prefix $(TWODIALS_TEST_SERVERS)/llama.cpp 'llama.cpp=$(LLAMA_CPP)=cpu*'
	touch $@

# With a release of pi that twodials must refuse, apart so that it cannot lend the other its libraries.
$(AGENTS): | require-node
	$(NPM_INSTALL) --prefix $(@D) opencode-ai@$(OPENCODE) @earendil-works/pi-coding-agent@$(PI)
	$(NPM_INSTALL) --prefix $(@D)/old @earendil-works/pi-coding-agent@0.74.2
	touch $@

$(HARNESSES): | .venv/installed require-node
	$(PIP) --no-deps --upgrade --target $(@D) claude-agent-sdk==$(CLAUDE_SDK)
	$(NPM_INSTALL) --prefix $(@D) @openai/codex@$(CODEX_BIN)
	touch $@

require-node:
	@node -e 'process.exit(parseInt(process.versions.node) < $(NODE_MAJOR) ? 1 : 0)' \
		|| { echo "The tests need Node.js $(NODE_MAJOR) or later on PATH"; exit 1; }

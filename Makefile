PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# make test-real installs Ollama and a small model into MODEL_CACHE. With URL=http://127.0.0.1:11434 MODEL=name it
# uses a running Ollama instead.
MODEL_CACHE ?= $(HOME)/.cache/openclaw-test-model
URL ?= $(OPENCLAW_TEST_MODEL_URL)
MODEL ?= $(OPENCLAW_TEST_MODEL)
WITH_MODEL = OPENCLAW_TEST_MODEL="$(MODEL)" $(if $(URL),OPENCLAW_TEST_MODEL_URL="$(URL)",.ci/model-server "$(MODEL_CACHE)")

.PHONY: quickstart test test-real test-mcp test-chat test-sources test-chores test-agents test-litellm test-temporal test-service lint generate figures bench bench-model

quickstart: $(VENV)/.installed
	PATH="$(abspath $(BIN)):$$PATH" sh examples/quickstart.sh

# The tests start the program hundreds of times. With PYTHONDONTWRITEBYTECODE set, each start would compile it anew.
# Many tests wait on a process, so there are three workers more than there are cores.
test: $(VENV)/.installed-dev
	env -u PYTHONDONTWRITEBYTECODE $(BIN)/pytest -q --dist worksteal -n $$(($$(getconf _NPROCESSORS_ONLN) + 3))

test-real: $(VENV)/.installed-dev
	$(WITH_MODEL) $(BIN)/pytest -q -m real_model tests/real

# Needs bubblewrap, and on the PATH mcp-server-everything, mcp-inspector, notion-mcp-server and playwright-mcp (npm), and
# python-with-mcp-1.6, a Python that has that SDK. The servers get no network but loopback.
test-mcp: $(VENV)/.installed-dev
	bwrap --dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest -q -s -m mcp_reference tests/runner/agent tests/mcp_server

# Needs bubblewrap, node, and telegram-test-api (npm) in NODE_PATH. It gets no network but loopback.
test-chat: $(VENV)/.installed-dev
	bwrap --dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest -q -m telegram_emulator tests/features/chat

# Needs bubblewrap, and node, claude-agent-acp and codex-acp (npm) on the PATH. They get no network but loopback.
test-agents: $(VENV)/.installed-dev
	bwrap --dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest -q -m real_agents tests/agents

# Needs dovecot (with imapd) and radicale.
test-sources: $(VENV)/.installed-dev
	$(BIN)/pytest -q -m mail_and_calendar tests/runner/reader tests/recipes tests/test_cost.py

# Needs bubblewrap, gitea, tea, uv, pnpm, npm and git-lfs, and the package registries that this machine is set up for.
test-chores: $(VENV)/.installed-dev
	.ci/unprivileged $(BIN)/python -m pytest -q -p no:cacheprovider -m real_projects tests/chores

# Needs root, bubblewrap, and Debian's systemd, dbus and libpam-systemd. It boots in namespaces of its own.
test-service: $(VENV)/.installed-dev
	$(BIN)/pytest -q -rs -m systemd tests/service

# Needs bubblewrap, and litellm (pip install 'litellm[proxy]') on the PATH. It gets no network but loopback.
test-litellm: $(VENV)/.installed-dev
	bwrap --dev-bind / / --unshare-net --die-with-parent $(BIN)/pytest -q -m litellm tests/runner/providers

# Needs the temporal program on the PATH.
test-temporal: $(VENV)/.installed-dev
	$(BIN)/pytest -q -m temporal

# radon exits 0 whatever it finds. Its rank D starts at a complexity of 21.
lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python .ci/check_imports.py
	$(BIN)/python .ci/check_front_end.py
	$(BIN)/python .ci/generate.py --check
	$(BIN)/python .ci/translate.py --check
	@found=$$($(BIN)/radon cc --min D --show-closures --show-complexity openclaw_cli) && \
		if [ -n "$$found" ]; then echo "$$found"; echo "No function may have a complexity above 20."; exit 1; fi

generate: $(VENV)/.installed-dev
	$(BIN)/python .ci/generate.py
	$(BIN)/python .ci/translate.py

# Takes the newest catalogue's windows and prices into openclaw_cli/runner/providers/figures.jsonl.
figures: $(VENV)/.installed-dev
	$(BIN)/pip install --quiet --disable-pip-version-check --upgrade genai-prices
	$(BIN)/python -m openclaw_cli.runner.providers.figures_source

# make bench ONLY="startup burst"
bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks $(ONLY)

# Small jobs with sources for a real model: the jobs for tuning, or make bench-model ONLY=held-out MODEL=smol3
bench-model: $(VENV)/.installed-dev
	$(WITH_MODEL) $(BIN)/python -m benchmarks.model $(ONLY)

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed. Name one, as in: make PYTHON=python3.12")'
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev,acp,apprise,calendar,feishu,mcp,slack,temporal,bench]'
	@touch $@ $(VENV)/.installed

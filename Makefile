PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: setup repro dashboard test test-quick lint lock

setup: .venv/installed

.venv/installed: requirements.lock pyproject.toml
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "ragaudit needs Python 3.11 or later: make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet --no-deps -r requirements.lock
	"$(BIN)/python" -m pip install --quiet --no-deps -e .
	touch $@

# A downloaded archive has no repository, and DVC needs one with a commit.
.git:
	git init --quiet
	git add -A
	git -c user.name=ragaudit -c user.email=ragaudit@localhost commit --quiet -m "Start from an archive"

repro: setup | .git
	"$(BIN)/dvc" repro

dashboard: setup
	"$(BIN)/ragaudit" dashboard

test: setup
	"$(BIN)/pytest" -n auto --maxprocesses 4 --dist loadfile $(ARGS)

# Without the tests that start a command, DVC or a browser, or take over half a second.
test-quick:
	$(MAKE) test ARGS="-m 'not slow' $(ARGS)"

lint: setup
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

# Needs uv.
lock:
	uv pip compile --quiet --universal --python-version 3.11 --extra dev --no-header --no-annotate \
		pyproject.toml -o requirements.lock

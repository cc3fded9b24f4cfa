PYTHON ?= python3
BIN := .venv/bin

.PHONY: install demo test lint browser docs

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	touch $@

# The board is a scratch folder, so the demo leaves the checkout as it was.
demo: install
	board=$$(mktemp -d) && trap 'rm -rf "$$board"' EXIT && \
	$(BIN)/slbench submit raw "pca[n=3]" --suite starter --board "$$board" --author demo > /dev/null && \
	echo && $(BIN)/slbench leaderboard --board "$$board"

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/lint-imports
	$(BIN)/mypy

test: lint browser
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses auto --dist worksteal
	$(BIN)/slbench verify
	$(BIN)/slbench leaderboard --check

# The site's tests drive Chromium. Without root and apt, install it yourself or they are skipped.
browser:
	@if ! command -v chromium > /dev/null && command -v apt-get > /dev/null && [ "$$(id -u)" = 0 ]; then \
		apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium > /dev/null; \
	fi

docs: install
	$(BIN)/python tests/support/command_reference.py > docs/commands.md

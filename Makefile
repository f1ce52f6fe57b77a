PYTHON ?= python$(shell cat .python-version)
VENV := .venv
BIN := $(VENV)/bin
# The program alone needs no compiler. One of the tests' clients does.
PROGRAM := $(VENV)/.program
READY := $(VENV)/.ready
LOWEST := $(VENV)/lowest

# Our matrices are tiny, and threads only fight over the cores. Tests start thousands of commands.
export OPENBLAS_NUM_THREADS := 1
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo kernels test test-lowest soak lint bench setup lock model incident-model translations deb

demo: $(PROGRAM)
	$(BIN)/dgamon demo

# Compiled once, here, or each of the tests' processes would do it at the same time.
kernels: $(READY)
	$(BIN)/python -m tests.kernels

test: $(READY) kernels
	$(BIN)/pytest -n 3 --dist worksteal $(PYTEST_ARGS)

test-lowest: | $(BIN)/uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python $(LOWEST)
	$(BIN)/uv pip compile -q pyproject.toml --all-extras --resolution lowest-direct -o $(LOWEST)/versions.txt
	$(BIN)/uv pip install -q --python $(LOWEST) --compile-bytecode -r $(LOWEST)/versions.txt --group dev -e .
	$(LOWEST)/bin/pytest -n 3 --dist worksteal $(PYTEST_ARGS)

soak: $(READY) kernels
	$(BIN)/pytest -m soak -n 3 --dist load --maxschedchunk 1 -rP $(PYTEST_ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/python -m tests.benchmarks $(BENCH)

deb: $(PROGRAM)
	$(BIN)/uv pip install -q --python $(BIN)/python --constraint requirements.lock setuptools
	$(BIN)/python deploy/build.py $(ARCH)

model: $(READY)
	$(BIN)/dgamon model train $(CASES) --output core/diagnosis/default_model.json

incident-model: $(READY)
	$(BIN)/python -m tests.stories

translations: $(READY)
	$(BIN)/python -m tests.translations

setup: $(READY)

lock: | $(BIN)/uv
	$(BIN)/uv pip compile -q pyproject.toml --group dev --all-extras --universal --upgrade \
		--generate-hashes --custom-compile-command "make lock" -o requirements.lock

$(BIN)/uv:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install -q --disable-pip-version-check $$(grep -o '^uv==[0-9.]*' requirements.lock)

$(PROGRAM): pyproject.toml requirements.lock | $(BIN)/uv
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode --constraint requirements.lock -e .
	touch $@

$(READY): $(PROGRAM)
	$(BIN)/uv pip install -q --python $(BIN)/python --compile-bytecode --require-hashes -r requirements.lock
	touch $@

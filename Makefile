PYTHON ?= python3
CORES ?= all
BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --disable-pip-version-check --constraint envs/constraints.txt
READS := example/reads/puno120_R1.fq.gz example/reads/puno120_R2.fq.gz

.PHONY: install wheel example demo test test-bounds lint check-wheels check-unpinned

install: .venv/installed

wheel: .venv/installed
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

example: $(lastword $(READS))

demo: example
	$(BIN)/snakemake --profile profiles/local --cores $(CORES)
	@echo "Open $(CURDIR)/results/report.html in a browser."

test: .venv/installed-dev
	$(BIN)/pytest --numprocesses 2 --dist loadfile

# A few kernels' tests again, with every array index checked.
test-bounds: .venv/installed-dev
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest --numprocesses 2 --dist loadfile tests/builtin/test_engine.py \
	    tests/kernels/test_components.py tests/kernels/test_radix.py tests/test_exchange.py

lint: .venv/installed-dev example
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/snakefmt --check Snakefile workflow
	$(BIN)/snakemake --lint

check-wheels: .venv/installed-dev
	tests/install/check-wheels $(BIN)/uv

check-unpinned:
	tests/install/check-unpinned $(PYTHON)

.venv/installed: pyproject.toml envs/constraints.txt
	@echo 'Installing Kinloom and its libraries into .venv; this takes a minute or two.'
	test -x $(BIN)/pip || $(PYTHON) -m venv .venv
	$(PIP) --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(PIP) --editable '.[dev]'
	touch $@

$(lastword $(READS)): example/simulate_reads.py | .venv/installed
	$(BIN)/python $< example/genomes/hpylori_Puno120.fna.gz $(READS)

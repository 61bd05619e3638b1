PYTHON ?= python3
BIN := .venv/bin
DEMO := --data demo/data

.PHONY: demo test lint bench

demo: .venv/.base
	$(BIN)/mrt-render $(DEMO) --scenes 8 --test-scenes 4 --views 5
	$(BIN)/mrt-questions $(DEMO)
	$(BIN)/mrt-baseline run majority $(DEMO) --out demo > /dev/null
	$(BIN)/mrt-score demo/predictions.json $(DEMO) --report demo/report.html
	$(BIN)/mrt-view $(DEMO) --out demo/scene.png
	@echo "Pictures: demo/scene.png shows one scene, and demo/report.html the baseline's mistakes."

test: .venv/.test
	$(BIN)/pytest

lint: .venv/.test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

bench: .venv/.test
	$(BIN)/python -m benchmarks.everything
	$(BIN)/python -m benchmarks.scoring --repeats 1

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.base: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.test: setup.cfg | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[test]'
	touch $@ .venv/.base

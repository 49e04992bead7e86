VENV := .venv
PYTHON := $(VENV)/bin/python
COUNT ?= 5000
export QT_QPA_PLATFORM := offscreen
export MAP COUNT

.PHONY: demo test lint install bench validate maps setup tools

demo: setup
	$(PYTHON) -m scripts.demo --count "$$COUNT" $${MAP:+--map "$$MAP"}

test: lint
	@sh scripts/setup.sh $(VENV) xvfb xauth
	@sh scripts/pedpy.sh $(VENV)/pedpy
	$(PYTHON) -m pytest -n 2 --dist worksteal

# The checkout's folder can have any name, so mypy reads the plugin from an installed copy.
lint: tools
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(PYTHON) -m scripts.install build/staged >/dev/null
	MYPYPATH=build/staged/python/plugins $(VENV)/bin/mypy -p crowd_evacuation -p scripts

install: setup
	$(PYTHON) -m scripts.install

bench: tools
	@sh scripts/setup.sh $(VENV) g++ cmake python3-dev time
	@sh scripts/peers.sh $(VENV)/peers
	$(PYTHON) -m tests.benchmarks.report $(PARTS)

validate: tools
	@sh scripts/setup.sh $(VENV) python3-matplotlib
	$(PYTHON) -m tests.validation.report

maps: tools
	@sh scripts/setup.sh $(VENV) python3-matplotlib
	$(PYTHON) -m tests.validation.maps

setup:
	@sh scripts/setup.sh $(VENV)

tools: setup
	@$(VENV)/bin/pip install -q -r requirements-dev.txt

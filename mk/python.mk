# The Python package, and the environment in which all Python here runs.
#   make check-python    its tests; PYTEST='-k onnx' runs some
#   make check-wheel     installs it outside the checkout from an sdist
#   make check-full      what `make test` leaves out: PyTorch, Dask, and a wheel and a git URL
#   make bench-python    the binding against its peers; docs/python.md
#   make python-abi      regenerates the ctypes declarations after a change to a public header
#   make format-python   rewrites the files
#
# A recipe calls $(PYTHON) after the prerequisite $(VENV), or $(FULL_VENV) for PyTorch or Dask.
# PYTHON=path VENV= uses an environment of your own.

PACKAGES += python3 python3-venv git
CHECKS += lint-python check-types check-python check-python-examples check-wheel

VENV ?= $(BUILD)/venv/tests.ok
FULL_VENV := $(if $(VENV),$(BUILD)/venv/full.ok)
PYTHON ?= $(abspath $(BUILD))/venv/bin/python

$(BUILD)/venv/tests.ok: tests/python/requirements.txt
	python3 -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet -r $<
	@touch $@

$(BUILD)/venv/full.ok: tests/python/requirements-full.txt $(BUILD)/venv/tests.ok
	$(@D)/bin/python -m pip install --quiet -r $<
	@touch $@

.PHONY: python-abi lint-python format-python
python-abi: $(VENV)
	@mkdir -p $(BUILD)
	$(PYTHON) src/python/generate_abi.py > $(BUILD)/_abi.py
	@mv $(BUILD)/_abi.py src/python/nncore/_abi.py

lint-python: $(VENV)
	@$(PYTHON) -m ruff check --quiet .
	@$(PYTHON) -m ruff format --quiet --diff .

format-python: $(VENV)
	@$(PYTHON) -m ruff format --quiet .
	@$(PYTHON) -m ruff check --quiet --fix .

# Runs the package from the checkout, with the command on the PATH.
PYTHON_HERE = PYTHONPATH=$(abspath src/python) NNCORE_LIBRARY=$(abspath $(BUILD)/libnncore.so) \
    PATH=$(abspath $(BUILD)):"$$PATH" MPLBACKEND=Agg OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
    MKL_NUM_THREADS=1 $(PYTHON)
DEMO_LOG := $(BUILD)/demo/sensor.csv
PYTHON_EXAMPLES := $(patsubst %,$(BUILD)/%.run,$(wildcard docs/examples/*.py))

.PHONY: check-types check-python check-wheel check-full check-python-examples $(PYTHON_EXAMPLES)
check-types: $(VENV)
	@$(PYTHON) -m mypy --cache-dir $(BUILD)/mypy

check-python: all $(VENV)
	@$(PYTHON_HERE) -m pytest -q -m 'not full and not wheel' $(PYTEST)

check-wheel: all $(VENV)
	@$(PYTHON_HERE) -m pytest -q -m 'wheel and not full' $(PYTEST)

check-full: all $(FULL_VENV)
	@$(PYTHON_HERE) -m pytest -q -m full $(PYTEST)

$(PYTHON_EXAMPLES): $(BUILD)/%.run: % all $(DEMO_LOG) $(VENV)
	@rm -rf $@.files && mkdir -p $@.files && cp $(DEMO_LOG) $@.files
	@cd $@.files && $(PYTHON_HERE) $(abspath $<) >log 2>&1 || { cat log; echo "$< failed"; false; }

# The model that quick_start.py fits to a frame then runs on the emulated Cortex-M4.
FROM_A_FRAME := $(abspath $(BUILD))/docs/examples/quick_start.py.run.files
check-python-examples: $(PYTHON_EXAMPLES) amalgamation
	@MAKEFLAGS= make -s -C docs/examples/firmware NNCORE=$(abspath $(BUILD))/amalgamation \
	    MODEL=$(FROM_A_FRAME) OUT=$(FROM_A_FRAME) </dev/null

.PHONY: bench-python
bench: bench-python
bench-python: all $(FULL_VENV)
	@env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE $(PYTHON_HERE) tests/bench/binding.py $(PARTS)

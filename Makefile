PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The recorders, the benchmarks and the sweep use the helpers of the tests.
WITH_HELPERS = PYTHONPATH=tests
RECORD = $(WITH_HELPERS) .venv-torch/bin/python fixtures/recorders

.PHONY: demo test snapshots bench bench-probe fuzz fixtures measured trials sweep gpu prove torch-names test-torch torch test-firefox test-package test-releases causes schema

demo: $(VENV)/product
	$(BIN)/tracepage fixtures/public-reports/lr_scheduler/logs

test: $(VENV)/tools
	$(BIN)/python tests/chromium.py
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict src
	$(BIN)/deno lint static/views
	$(BIN)/deno fmt --check --line-width 120 static/views static/*.css
	$(BIN)/pytest -q -n auto

snapshots: $(VENV)/tools
	$(BIN)/pytest -q tests/test_snapshots.py --snapshot-update

bench: $(VENV)/tools
	$(BIN)/python tests/chromium.py
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install -q .
	$(WITH_HELPERS) TRACEPAGE=$(CURDIR)/.venv-bench/bin/tracepage $(BIN)/python benchmarks/run.py $(ARGS)

bench-probe: torch
	.venv-torch/bin/python benchmarks/probe.py $(ARGS)

fuzz: $(VENV)/tools
	$(BIN)/pip install -q atheris
	$(BIN)/python tests/fuzz.py $(ARGS)

fixtures: torch
	$(RECORD)/$(or $(RECORDER),record).py $(ARGS)

measured: $(VENV)/tools torch
	$(RECORD)/record_measured.py $(ARGS)
	$(BIN)/pytest -q tests/measurements

PROOFS = $(or $(INTO),.venv-torch/proofs)

prove: $(VENV)/tools torch
	rm -rf .venv-torch/proofs
	$(RECORD)/prove.py $(PROOFS) $(ARGS)
	TRACEPAGE_PROOFS=$(abspath $(PROOFS)) $(BIN)/pytest -q tests/diagnosis/test_proofs.py

trials: torch
	$(RECORD)/record_trials.py $(ARGS)

sweep: $(VENV)/tools .venv-sweep/libraries
	$(BIN)/python tests/chromium.py
	$(WITH_HELPERS) $(BIN)/python sweep/run.py $(ARGS)

gpu: $(if $(GPU_PYTHON),,torch)
	PYTHONPATH=src $(or $(GPU_PYTHON),.venv-torch/bin/python) fixtures/recorders/record_gpu.py $(ARGS)

torch-names: torch
	.venv-torch/bin/python tests/torch_names.py

# The tests take every core, and torch's threads would then wait for each other and distort the measured shares.
test-torch: torch
	OMP_NUM_THREADS=1 .venv-torch/bin/pytest -q -n auto --noconftest tests/with_torch $(ARGS)

torch:
	$(PYTHON) -m venv .venv-torch
	.venv-torch/bin/pip install -q torch==$(or $(TORCH),2.13.0) numpy scipy transformers peft accelerate diffusers lightning onnxscript pytest pytest-xdist -e .

test-firefox: $(VENV)/tools
	$(BIN)/pip install -q marionette-driver
	$(BIN)/pytest -q --noconftest tests/in_firefox

test-package: $(VENV)/tools
	$(BIN)/pip install -q build pipx uv
	$(BIN)/pytest -q tests/installs

test-releases: $(VENV)/tools
	$(BIN)/pytest -q -n auto tests/with_releases

causes: $(VENV)/tools
	$(BIN)/python tests/causes_page.py > docs/causes.md

schema: $(VENV)/product
	$(BIN)/python -m tracepage.reporting.data_files.summary_model > docs/summary.schema.json

$(VENV)/product: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/tools: $(VENV)/product
	$(BIN)/pip install -q -e '.[test]'
	touch $@

# timm would bring a torchvision that does not fit this torch. See sweep/programs/without_torchvisions_operators.py.
.venv-sweep/libraries: sweep/requirements.txt
	$(PYTHON) -m venv .venv-sweep
	.venv-sweep/bin/pip install -q -r sweep/requirements.txt
	.venv-sweep/bin/pip install -q --no-deps timm==1.0.32
	.venv-sweep/bin/pip install -q --no-deps --upgrade --target .venv-sweep/torchvision/site-packages torchvision==0.28.0
	touch $@

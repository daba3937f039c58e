PYTHON ?= python3
EXTRAS ?= dev,mujoco,drones
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: install run test test-learning test-chaos test-deploy test-gpu lint generate results film bench bench-gpu

install: $(INSTALLED)

$(INSTALLED): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint constraints.txt --editable '.[$(EXTRAS)]'
	touch $@

run: $(INSTALLED)
	$(BIN)/marlctl up --algo qicm --map 3m --engine embedded --steps 250k

test: $(INSTALLED)
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

test-learning: $(INSTALLED)
	$(BIN)/pytest -m learning

test-chaos: $(INSTALLED)
	$(BIN)/pytest -m chaos

test-deploy: $(INSTALLED)
	$(BIN)/pytest tests/deploy

test-gpu: $(INSTALLED)
	$(BIN)/python -c 'import torch; assert torch.cuda.is_available(), "torch finds no CUDA GPU"'
	$(BIN)/pytest -m gpu

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

generate: $(INSTALLED)
	$(BIN)/python deploy/generate.py
	$(BIN)/python docs/scripts/configuration.py

# Each trains what is missing of sweeps/results/STUDY.yaml, and rewrites its part of docs/results.md.
results: $(patsubst sweeps/results/%.yaml,results-%,$(wildcard sweeps/results/*.yaml))

results-%: $(INSTALLED)
	$(BIN)/marlctl sweep sweeps/results/$*.yaml --sweep-dir runs/results/$*
	$(BIN)/python docs/scripts/results.py $*

film: results-headline
	$(BIN)/marlctl watch runs/results/headline/6h_vs_8z/qicm/seed1 --output docs/results/battle.gif --force

# To time the peers too: make bench PYMARL2=CHECKOUT MAT=CHECKOUT JAXMARL=CHECKOUT JAX_PYTHON=PYTHON AVIARY=CHECKOUT
BESIDE_JAXMARL = $(if $(JAXMARL),--jaxmarl '$(JAXMARL)') $(if $(JAX_PYTHON),--jax-python '$(JAX_PYTHON)')
bench: $(INSTALLED)
	$(BIN)/python benchmarks/simulator.py $(BESIDE_JAXMARL)
	$(BIN)/python benchmarks/drones.py $(if $(AVIARY),--aviary '$(AVIARY)')
	$(BIN)/python benchmarks/update.py $(if $(PYMARL2),--pymarl2 '$(PYMARL2)')
	$(BIN)/python benchmarks/end_to_end.py $(BESIDE_JAXMARL) $(if $(MAT),--mat '$(MAT)')
	$(BIN)/python benchmarks/two_cores.py
	$(BIN)/python benchmarks/start_up.py
	$(BIN)/python benchmarks/wide.py

bench-gpu: test-gpu
	$(BIN)/python benchmarks/update.py --device cuda $(if $(PYMARL2),--pymarl2 '$(PYMARL2)')
	$(BIN)/marlctl up --algo qicm --map 6h_vs_8z --engine embedded --device cuda --actors 2

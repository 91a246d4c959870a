PYTHON ?= python3
BIN := .venv/bin
INSTALL := $(BIN)/pip install --quiet --disable-pip-version-check --constraint constraints.txt
INTERPOSER := src/runrig/devices/nvidia/interposer
LIBRARY := $(INTERPOSER)/librunrig-slice.so

.PHONY: demo install test lint bench bench-instances bench-console bench-agent bench-placement bench-replay bench-operator bench-interposer bench-pipelines bench-storage schema cluster cluster-down test-install soak fuzz bench-limits test-ceph test-cluster test-registry bench-cluster crds references snapshots dashboards messages screenshots

demo: install
	@$(BIN)/runrig demo

install: .venv/base $(LIBRARY)

test: .venv/dev $(LIBRARY)
	$(BIN)/python -m compileall -q src
	$(BIN)/pytest -n 4 --dist loadgroup --no-loadscope-reorder

lint: .venv/dev
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/base
	$(BIN)/python benchmarks/one_machine.py

bench-console: .venv/dev
	$(BIN)/python -m benchmarks.console

bench-pipelines: .venv/dev
	$(BIN)/python -m benchmarks.pipelines

bench-instances: .venv/dev
	$(BIN)/python -m benchmarks.instances

bench-storage: .venv/dev
	$(BIN)/python -m benchmarks.storage

bench-operator: .venv/dev
	$(BIN)/python -m benchmarks.operator_cost

bench-placement: .venv/dev
	$(BIN)/python -m benchmarks.placement

bench-replay: .venv/dev
	$(BIN)/python -m benchmarks.replay

bench-limits: .venv/dev
	$(BIN)/python -m benchmarks.limits

bench-agent: .venv/dev
	$(BIN)/python -m benchmarks.agent

bench-interposer: .venv/dev $(LIBRARY)
	$(BIN)/python -m benchmarks.interposer

cluster: .venv/dev
	@$(BIN)/python -m tests.cluster up $(FLEET)

cluster-down: .venv/dev
	@$(BIN)/python -m tests.cluster down

# Only a KUBECONFIG on make's own command line counts: one left in the shell may be a production cluster's.
test-cluster: .venv/dev
	$(BIN)/pytest -m cluster $(if $(filter command line,$(origin KUBECONFIG)),--kubeconfig '$(KUBECONFIG)')

test-install: .venv/dev
	$(BIN)/python -m tests.install

soak: .venv/dev
	$(BIN)/python -m tests.soak --seed $(or $(SEED),1) --workloads 500

fuzz: .venv/dev
	$(BIN)/python -m tests.fuzz.api

test-ceph: .venv/dev
	$(BIN)/pytest -m ceph

test-registry: .venv/dev
	$(BIN)/pytest -m registry

bench-cluster: .venv/dev
	$(BIN)/python -m benchmarks.kubernetes

crds: .venv/dev
	$(BIN)/python -m runrig.kube.definitions deploy/chart/crds

schema: .venv/base
	$(BIN)/runrig check --schema > docs/runrig.schema.json

references: .venv/dev
	$(BIN)/python -m tests.manual.references

snapshots: .venv/dev
	$(BIN)/python -m tests.compatibility

dashboards: .venv/dev
	$(BIN)/python -m deploy.dashboards deploy/chart/monitoring

messages: .venv/dev
	$(BIN)/pybabel -q extract -F pyproject.toml --no-location --sort-output --project runrig -o .venv/messages.pot src/runrig/server
	$(BIN)/pybabel -q update --ignore-obsolete --no-wrap --ignore-pot-creation-date -i .venv/messages.pot -d src/runrig/server/console/locale

screenshots: .venv/dev
	$(BIN)/python -m tests.console.scene docs/images
	$(BIN)/python -m tests.examples.pictures docs/images

$(BIN)/pip:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "runrig needs Python 3.11 or newer: name one, as in make PYTHON=python3.11")'
	$(PYTHON) -m venv .venv

# Without a compiler runrig works all the same, and says what it lacks.
$(LIBRARY): $(wildcard $(addprefix $(INTERPOSER)/,*.c *.h *.map build.py)) | $(BIN)/pip
	@$(BIN)/python -I $(INTERPOSER)/build.py || rm -f $@

.venv/base: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable .
	@touch $@

.venv/dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(INSTALL) --editable '.[archive,kubernetes,postgresql,dev]'
	@touch $@ .venv/base

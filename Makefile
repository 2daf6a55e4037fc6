PYTHON ?= python3
VENV ?= .venv
PEERS ?= .venv-peers
BIN := $(VENV)/bin
CXX_FILES = $(shell git ls-files -co --exclude-standard '*.cc' '*.h')
TIDY_FILES ?= $(filter %.cc,$(CXX_FILES))

export PYTHONPATH := $(CURDIR)/python
# Lets checkouts in different folders share compiled objects.
export CCACHE_BASEDIR := $(CURDIR)

.PHONY: build venv demo test bench bench-ops conformance fuzz sanitize format lint lint-format lint-python tidy clean

build: build/build.ninja
	ninja -C build

venv: $(VENV)/ready

$(VENV)/ready: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install -q 'pip>=25.1'
	$(BIN)/pip install -q --group test
	echo $(CURDIR)/python > $$($(BIN)/python -c 'import site; print(site.getsitepackages()[0])')/evenflow.pth
	touch $@

$(PEERS)/ready: pyproject.toml
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/bin/pip install -q 'pip>=25.1'
	$(PEERS)/bin/pip install -q --group peers
	touch $@

build/build.ninja: | $(VENV)/ready
	cmake -S . -B build -G Ninja -DPython_EXECUTABLE=$(abspath $(BIN))/python

demo: build
	$(BIN)/python -m evenflow examples/spiral_classifier.py build/spirals
	build/bin/evenflow inspect build/spirals
	build/bin/evenflow run build/spirals 'points=[[0.5,0],[-0.5,0],[0,0.5]]'

test: build
	$(BIN)/pytest -q

bench: build $(PEERS)/ready
	$(BIN)/python benchmarks/run.py --peers $(PEERS)/bin/python
	$(BIN)/python benchmarks/programs.py

bench-ops: build
	$(BIN)/python benchmarks/per_op.py

# Longer runs of the tests that draw their cases at random.
conformance: build
	for seed in 1 2 3; do FUZZ_SEED=$$seed FUZZ_CALLS=2000 $(BIN)/pytest -q tests/test_any_arguments.py || exit; done

# A finding is left in build/fuzz/, and `build/fuzz/TARGET FILE` repeats it.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= graph_def saved_model checkpoint
fuzz: build/fuzz/corpus
	ninja -C build fuzzers
	cd build/fuzz && for target in $(FUZZ_TARGETS); do \
	  ./$$target corpus/$$target -max_total_time=$(FUZZ_SECONDS) -timeout=20 -malloc_limit_mb=1000000000 \
	    -close_fd_mask=3 -artifact_prefix=$$target- || exit; done

build/fuzz/corpus: fuzz/seeds.py | build
	$(BIN)/python fuzz/seeds.py $@

sanitize: $(VENV)/ready
	scripts/sanitize $(BIN)/python address
	scripts/sanitize $(BIN)/python thread

format: $(VENV)/ready
	$(BIN)/clang-format -i $(CXX_FILES)
	$(BIN)/ruff check -q --fix-only
	$(BIN)/ruff format -q

lint: lint-format tidy lint-python

lint-format: $(VENV)/ready
	@$(BIN)/clang-format --dry-run -Werror $(CXX_FILES)

tidy: build
	@echo $(TIDY_FILES) | xargs -r -n 1 -P $$(nproc) $(BIN)/clang-tidy -p build --quiet

lint-python: $(VENV)/ready
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy

clean:
	rm -rf build python/evenflow/*.so

# A thin front for CMakePresets.json. See docs/development.md.

PRESET ?= release
PYTHON ?= python3
PREFIX ?= /usr/local
DIST ?= dist
# One job a core, and few enough compilers at once to stay within 8 GB.
JOBS ?= $(shell cores=$$(nproc); echo $$((cores < 6 ? cores : 6)))

BUILD := $(if $(filter release,$(PRESET)),build,build-$(PRESET))
PYTEST := .deps/venv/bin/python -m pytest tests
# A file's tests share compiled programs, so they stay in one process.
IN_PARALLEL := --numprocesses $(JOBS) --dist loadfile
NO_TESTS_COLLECTED := 5
RESULTS := results-reconvergence results-quco results-porple results-wps results-delegation
SEARCHES := search-quco search-porple search-delegation
RESULTS_OPTIONS = --warpwise $(BUILD)/bin/warpwise --out $(BUILD)/results --jobs $(JOBS)

export PATH := $(CURDIR)/.deps/tools/bin:$(PATH)

.PHONY: all demo test test-unit test-slow test-full fuzz lint format bench accuracy results \
  $(RESULTS) $(SEARCHES) tour install package setup configure build-tests clean help
.NOTPARALLEL:

all: configure ## Build warpwise, without its tests
	cmake --build --preset $(PRESET) --parallel $(JOBS) --target product

demo: all ## Run an example on the simulated H100 and print its report
	$(BUILD)/bin/warpwise run examples/transpose.cu

# The two run side by side, so that neither leaves a core idle at its end.
test: build-tests ## Run the unit tests and the end-to-end tests
	@$(PYTHON) scripts/setup.py --test
	ctest --preset $(PRESET) >$(BUILD)/unit-tests.log 2>&1 & unit=$$!; \
	  $(PYTEST) $(IN_PARALLEL) -m "not slow"; status=$$?; \
	  wait $$unit || status=1; cat $(BUILD)/unit-tests.log; exit $$status

test-unit: build-tests ## Run the unit tests alone
	ctest --preset $(PRESET) --parallel $(JOBS)

test-slow: build-tests ## Run the slow tests alone
	@$(PYTHON) scripts/setup.py --test --slow --package
	$(PYTEST) -m slow --collect-only >/dev/null; \
	  test $$? = $(NO_TESTS_COLLECTED) || $(PYTEST) $(IN_PARALLEL) -m slow

test-full: test test-slow ## Run every test

fuzz: ## Fuzz the parsers under the sanitizers; takes FUZZ=name and SECONDS=n
	@$(PYTHON) scripts/setup.py --fuzz
	cmake --preset fuzz --log-level=WARNING
	$(PYTHON) scripts/fuzz.py --jobs $(JOBS) $(if $(SECONDS),--seconds $(SECONDS)) $(FUZZ)

# The debug preset has a compile command for every file. One of them includes the firmware.
lint: setup ## Run the linters; FILES="..." names files or folders
	@$(PYTHON) scripts/setup.py --lint
	cmake --preset debug --log-level=WARNING
	cmake --build --preset debug --target builtin_firmware
	$(PYTHON) scripts/lint.py --build build-debug --jobs $(JOBS) $(FILES)

format: ## Reformat the sources in place; takes FILES too
	@$(PYTHON) scripts/setup.py --lint
	$(PYTHON) scripts/lint.py --format $(FILES)

bench: all ## Measure speed, threads, scaling, start-up time and memory
	$(PYTHON) bench/speed.py --warpwise $(BUILD)/bin/warpwise
	$(PYTHON) bench/threads.py --warpwise $(BUILD)/bin/warpwise
	$(PYTHON) bench/scaling.py --warpwise $(BUILD)/bin/warpwise
	$(PYTHON) bench/footprint.py --warpwise $(BUILD)/bin/warpwise

MICRO := $(patsubst bench/%.cu,$(BUILD)/accuracy-programs/%,$(wildcard bench/micro/*.cu))

accuracy: all $(MICRO) ## Compare with published measurements; takes HARDWARE, BINARIES and ARGS
	.deps/plots/bin/python bench/accuracy --warpwise $(BUILD)/bin/warpwise --out $(BUILD)/accuracy \
	  $(if $(HARDWARE),--hardware "$$HARDWARE") $(if $(BINARIES),--binaries "$$BINARIES") \
	  --binaries $(BUILD)/accuracy-programs $(ARGS)

MICRO_CODE = -arch=compute_75 -code=compute_75,sm_75,sm_80,sm_86,sm_90
$(addprefix $(BUILD)/accuracy-programs/micro/,async_chase cluster mbarrier tma): MICRO_CODE = -arch=sm_90
$(BUILD)/accuracy-programs/micro/mma: MICRO_CODE = -gencode=arch=compute_75,code=sm_75 \
  -gencode=arch=compute_80,code=[sm_80,sm_89,sm_90]
$(BUILD)/accuracy-programs/micro/wgmma: MICRO_CODE = -arch=sm_90a
$(BUILD)/accuracy-programs/%: bench/%.cu $(wildcard bench/micro/*.cuh) | all
	@mkdir -p $(@D)
	$(BUILD)/bin/warpwise nvcc $(MICRO_CODE) $< -o $@

tour: all ## Show each technique's checked before-and-after
	@$(PYTHON) bench/results tour $(RESULTS_OPTIONS)

results: $(RESULTS) ## Write each technique's table and plot; results-NAME does one; takes ARGS

$(RESULTS): results-%: all
	.deps/plots/bin/python bench/results $* $(RESULTS_OPTIONS) $(ARGS)

search-quco: all ## Simulate every tile and slot count, and record the best; resumes; takes ARGS
	$(PYTHON) bench/results $@ $(RESULTS_OPTIONS) $(ARGS)

search-porple: all ## Simulate every legal placement, and record its cycles; resumes; takes ARGS
	$(PYTHON) bench/results $@ $(RESULTS_OPTIONS) $(ARGS)

search-delegation: all ## Tune the baselines of delegation, and record their settings; resumes; takes ARGS
	$(PYTHON) bench/results $@ $(RESULTS_OPTIONS) $(ARGS)

install: all ## Install under PREFIX; takes DESTDIR too
	cmake --install $(BUILD) --prefix "$(PREFIX)"

package: all ## Write a tarball and a wheel in dist/
	@$(PYTHON) scripts/setup.py --package
	$(PYTHON) scripts/package.py --build $(BUILD) --out "$(DIST)"

setup: ## Install under .deps what the build and the plots need and this machine lacks
	@$(PYTHON) scripts/setup.py --plots

configure: setup
	cmake --preset $(PRESET) --log-level=WARNING $(CMAKE_FLAGS)

build-tests: configure
	cmake --build --preset $(PRESET) --parallel $(JOBS)

clean: ## Remove every preset's build folder; .deps stays
	rm -rf build build-debug build-sanitize build-fuzz build-wheel

help: ## List the targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "%-13s %s\n", $$1, $$2 }'

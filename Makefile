# Every target does its own set-up, under .build/. scripts/environment.py says where ROS comes from.
RUN := scripts/with-ros
ONLY ?= *
# More than the cores of a small machine, since the ROS tests mostly wait.
JOBS ?= 3
BENCHMARKS := $(sort $(wildcard benchmarks/bench_$(ONLY).py))

.PHONY: build test test-fast demo lint format bench soak soak-dds shift reference revision-sample test-gazebo test-nav2 test-install locks clean

build:
	@$(RUN) sh -c 'echo "Built. ROS 2: $$WORLDBRAIN_ROS"'

# Each process would otherwise start a pool of threads that it never uses.
test test-fast: export OPENBLAS_NUM_THREADS := 1
test:
	$(RUN) pytest --numprocesses $(JOBS) --dist loadfile --no-loadscope-reorder $(ARGS)

test-fast: export WORLDBRAIN_ROS := none
test-fast:
	$(RUN) pytest --numprocesses auto --dist loadfile -m "not slow" $(ARGS)

demo:
	@$(RUN) python -m demo $(if $(WORLD),--world "$(WORLD)")

lint:
	$(RUN) ruff check
	$(RUN) ruff format --check
	$(RUN) mypy
	$(RUN) lint-imports --no-logo

format:
	$(RUN) ruff check --fix-only
	$(RUN) ruff format

bench: export WORLDBRAIN_LOCKS := bench
bench: build
	$(if $(BENCHMARKS),,$(error nothing matches benchmarks/bench_$(ONLY).py))
	@failed=; \
	for name in $(basename $(notdir $(BENCHMARKS))); do \
		echo "== $$name"; \
		$(RUN) python -m benchmarks.$$name || failed="$$failed $$name"; \
	done; \
	test -z "$$failed" || { echo "Failed:$$failed" >&2; exit 1; }

soak:
	$(RUN) python -m testbed.campaign $(ARGS)

soak-dds: export WORLDBRAIN_LOCKS := bench
soak-dds:
	$(RUN) python -m benchmarks.soak $(ARGS)

shift:
	$(RUN) python -m testbed.day $(ARGS)

revision-sample:
	$(RUN) python -m testbed.revision_sample

reference:
	$(RUN) python -m testbed.reference

test-gazebo:
	$(RUN) scripts/test-gazebo

test-nav2:
	$(RUN) python -m testbed.nav2 $(ARGS)

# Some of these run the whole suite, so each has a time limit of its own.
test-install:
	$(RUN) pytest test/install --override-ini faulthandler_timeout=0 $(ARGS)

locks:
	WORLDBRAIN_ROS=none $(RUN) scripts/update-locks $(ARGS)

clean:
	rm -rf .build

# Every target makes the virtual environment it needs.
# Its Python is the one in .python-version, or else any from 3.13 on. PYTHON= names another.
python := $(or $(PYTHON),$$(scripts/python.sh))
LAB := .venv/.lab
DEV := .venv/.dev
SITE := .venv/.site
COLAB := .venv-colab/.ready
NEWEST := .venv-newest/.ready
BIN := .venv/bin
build-site = PYTHONPATH="$$PWD:$$PWD/scripts" $(BIN)/python -m web.build
COLAB_PYTHON := 3.13
NEWEST_PYTHON := 3.15

# What a user types reaches the scripts through the environment, so no shell or make expands it.
TYPED := $(filter-out PYTHON,$(foreach name,$(.VARIABLES),$(if $(findstring command,$(origin $(name))),$(name))))
unexport $(TYPED) TYPED
$(foreach name,$(TYPED),$(eval export LK_$(name) := $$(value $(name))))

.PHONY: help lab notebooks refresh report handouts site test test-site test-sweeps lint test-colab test-newest test-browser test-install test-transformer bench animation badges environments always

help:
	@grep -E '^[a-z-]+:.*## ' Makefile | sed 's/:.*## /\t/' | expand -t 18
	@echo "PYTHON=name chooses the Python, which must be 3.13 or newer."

lab: $(LAB) ## Open the notebooks in JupyterLab
	$(BIN)/jupyter lab notebooks/ch01_weighted_vote.ipynb --ServerApp.root_dir=. \
		$(if $(filter 0,$(shell id -u)),--allow-root)

notebooks: $(LAB) ## Run every notebook; write executed copies and HTML under build/
	$(BIN)/python scripts/notebooks.py build

refresh: $(LAB) ## Renew the outputs of the committed notebooks
	$(BIN)/python scripts/notebooks.py refresh

report: $(LAB) ## Explain a table: make report DATA=file TARGET=column
	@$(BIN)/python scripts/report.py

handouts: $(LAB) ## Write copies of the notebooks that carry the package, under build/handouts/
	$(BIN)/python scripts/handouts.py

site: $(SITE) ## Build the web edition in build/site/; needs Node.js
	$(build-site) $${LK_KEEP:+--keep}

# Two workers with one thread each are quicker than one with two. A file stays on one worker.
# LightGBM asks joblib for the number of cores. Threads that spin while they wait stall the others.
run-tests = TQDM_DISABLE=1 OMP_NUM_THREADS=1 LOKY_MAX_CPU_COUNT=1 OMP_WAIT_POLICY=passive \
	$(1)/python -m pytest -n 2 --dist loadgroup --no-loadscope-reorder -rfEs $(2)
# Each worker imports every file that it is given, so a marker comes with the files that use it.
marked = -m $(1) $$(grep -l 'mark\.$(1)' tests/test_*.py)
# The notebooks are the longest jobs, so they go first.
QUICK := -m "not (sweep or accuracy or small or browser or site or install or transformer)" \
	--nbval --nbval-current-env --nbval-sanitize-with tests/nbval.cfg notebooks tests
# These hold only our own logic, which no library's version changes.
OWN_LOGIC := additive contrasts docs effects_follow_the_model families_load layout learn local \
	notebooks publishing reading report_evidence
# Colab's libraries call deprecated parts of one another, so there only our own calls are errors.
COLAB_OPTIONS := --solutions $(OWN_LOGIC:%=--ignore tests/test_%.py) \
	-o filterwarnings=error::DeprecationWarning:learned_kernel

test: lint ## Lint, types, unit tests, doctests, and the notebooks' saved outputs
	$(call run-tests,$(BIN),$(QUICK) --doctest-modules learned_kernel)

test-sweeps: $(DEV) ## The notebooks on other parameters, the manual's examples, and the learned kernel on many tables
	$(call run-tests,$(BIN),-m "sweep or accuracy")

lint: $(DEV) ## ruff and mypy
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

test-colab: $(COLAB) ## The notebooks, and the tests that depend on a library, under Colab's versions
	$(call run-tests,.venv-colab/bin,$(QUICK) $(COLAB_OPTIONS))

test-newest: $(NEWEST) ## The notebooks and a report on the newest Python
	$(call run-tests,.venv-newest/bin,$(call marked,small))

test-browser: $(DEV) ## Drag every slider in JupyterLab; needs Chromium on PATH
	$(call run-tests,$(BIN),$(call marked,browser))

test-site: $(DEV) $(SITE) ## Build the web edition with few positions, and use it in Chromium
	$(build-site) --few
	$(call run-tests,$(BIN),$(call marked,site))

test-install: $(DEV) ## Install from a handout and from git into clean environments, and run there
	$(call run-tests,$(BIN),$(call marked,install))

test-transformer: $(DEV) build/transformers-logits.npz ## Hold chapter 9's logits to PyTorch's; needs micromamba
	$(BIN)/python -m pytest -rfEs -m transformer tests/test_transformer.py

build/transformers-logits.npz: tests/transformers_logits.py
	test -x build/transformers/bin/python || micromamba create --yes --quiet --prefix $(CURDIR)/build/transformers \
		--override-channels --channel conda-forge pytorch-cpu transformers
	build/transformers/bin/python $< $@

bench: $(DEV) ## Speed, memory and accuracy against peers; ONLY=group, TABLES=folder
	$(BIN)/python benchmarks/run.py $$LK_ONLY

animation: $(DEV) ## Record the README's animation from a real drag
	$(BIN)/python scripts/animation.py

badges: ## Point the Colab links at a repository: make badges REPO=owner/name
	@python="$(python)" && "$$python" scripts/badges.py --repo="$$LK_REPO" --branch="$$LK_BRANCH"

environments: $(DEV) $(COLAB) $(NEWEST)

# An environment of another Python is made again. Its pyvenv.cfg is then new, so all is reinstalled.
environment = python="$(1)" && "$$python" scripts/environment.py $(@D)

.venv/pyvenv.cfg: always
	@$(call environment,$(python))

.venv-colab/pyvenv.cfg: always
	@$(call environment,$$(scripts/python.sh $(COLAB_PYTHON)))

.venv-newest/pyvenv.cfg: always
	@$(call environment,$$(scripts/python.sh $(NEWEST_PYTHON)))

$(LAB): pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -r requirements.txt
	@touch $@

$(DEV): pyproject.toml .venv/pyvenv.cfg
	$(BIN)/python -m pip install --quiet -e ".[run,lab,test,dev]"
	@touch $(LAB) $@

$(SITE): web/package-lock.json $(LAB)
	@command -v npm >/dev/null || { echo "The site's maths needs Node.js 26, with npm." >&2; exit 1; }
	npm ci --silent --prefix web
	$(BIN)/python -m pip install --quiet -e ".[site]"
	@touch $@

$(COLAB): pyproject.toml colab-constraints.txt .venv-colab/pyvenv.cfg
	.venv-colab/bin/python -m pip install --quiet -c colab-constraints.txt -e ".[run,test]"
	@touch $@

$(NEWEST): pyproject.toml .venv-newest/pyvenv.cfg
	.venv-newest/bin/python -m pip install --quiet --upgrade -e ".[run,test]"
	@touch $@

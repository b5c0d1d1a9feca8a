PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
INSTALLED := .venv/installed
CHAPTERS ?= $(wildcard book/*.ipynb)
THREADS ?= 1
BUILD := "$(BIN)/jupyter-book" build --warningiserror --keep-going
COURSE := _build/course
MARKS ?= _build/marks.csv
PAPERMILL := "$(BIN)/papermill" --no-progress-bar --cwd book
SEARCH := PROMPTLIB_RUNS="$(CURDIR)/_build/runs" OMP_NUM_THREADS=$(THREADS) \
  $(PAPERMILL) --log-output book/experiments/searches.ipynb
export PATH := $(BIN):$(PATH)

.PHONY: book html serve lab course marks test test-code test-chapters lowest colab lint outputs
.PHONY: searches reproduce bench

# Run every chapter and render the book into _build/html.
book: $(INSTALLED)
	rm -rf _build/html _build/.doctrees _build/jupyter_execute
	$(BUILD) .

# Render the stored outputs. Both builds start clean, because a rebuild hides earlier warnings.
html: $(INSTALLED) _build/stored.yml
	rm -rf _build/html _build/.doctrees _build/jupyter_execute
	$(BUILD) --config _build/stored.yml .

_build/stored.yml: _config.yml
	mkdir -p _build
	sed 's/execute_notebooks: force/execute_notebooks: "off"/' $< > $@

# Code runs in the pages only if they come from a server.
serve:
	$(PYTHON) -m http.server --bind 127.0.0.1 --directory _build/html

# The source, site and notebooks without solutions. They never name the book's own repository.
course: $(INSTALLED) _build/stored.yml
	rm -rf $(COURSE)/site $(COURSE)/notebooks $(COURSE)/_build
	"$(BIN)/python" -m promptbook.course
	BOOK_REPOSITORY="$(COURSE_REPOSITORY)" \
	  $(BUILD) --config _build/stored.yml --path-output $(COURSE) $(COURSE)/source
	mv $(COURSE)/_build/html $(COURSE)/site
	rm -r $(COURSE)/_build
	mkdir $(COURSE)/notebooks
	cp $(COURSE)/site/_sources/book/*.ipynb $(COURSE)/notebooks

# This runs the students' code, with your rights. TIMEOUT is the seconds that one cell may take.
marks: $(INSTALLED)
	$(if $(SUBMISSIONS),,$(error Name the folder of notebooks: make marks SUBMISSIONS=folder))
	"$(BIN)/python" -m promptbook.marks "$(SUBMISSIONS)" "$(MARKS)" $(if $(TIMEOUT),--timeout $(TIMEOUT))

lab: $(INSTALLED)
	"$(BIN)/jupyter" lab book/intro.ipynb

lint: $(INSTALLED)
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/mypy"
	"$(BIN)/lint-imports" --no-cache

# Much of the work cannot use a second thread, so two jobs of one thread each finish sooner.
test: lint html
	OMP_NUM_THREADS=1 $(MAKE) --jobs=2 test-code test-chapters

# The page tests read _build/html.
test-code: $(INSTALLED)
	"$(BIN)/pytest"

# nbval runs copies of the chapters that end with their exercises' solutions.
test-chapters: $(INSTALLED)
	rm -rf _build/solved
	"$(BIN)/python" -m promptbook.solutions _build/solved $(CHAPTERS)
	"$(BIN)/ruff" check --extend-ignore E402,F811,I001 _build/solved/*.ipynb
	"$(BIN)/pytest" --nbval --nbval-sanitize-with tests/book/sanitise.cfg _build/solved/*.ipynb

# Test the library with the lowest version that pyproject.toml allows of each of its requirements.
lowest: $(INSTALLED)
	$(PYTHON) -m venv _build/lowest
	"$(BIN)/python" tests/support/lowest_versions.py > _build/lowest/constraints.txt
	_build/lowest/bin/python -m pip install --quiet -c _build/lowest/constraints.txt -e '.[test]' -e ./book
	_build/lowest/bin/python -m pytest tests/promptlib

# Download, install and run a chapter in an environment that has Colab's versions.
colab: $(INSTALLED)
	PREINSTALLED=tests/book/colab.txt "$(BIN)/pytest" tests/book/test_download.py -k downloaded

# Run the chapters and store their outputs in the notebooks.
outputs: $(INSTALLED)
	"$(BIN)/python" -m promptbook.store_outputs $(CHAPTERS)

# Redo the searches for the best certificates into _build/runs, two at a time and CIFAR-100's first.
searches: $(INSTALLED)
	mkdir -p _build/runs _build/reproduced
	$(MAKE) --jobs=2 search-cifar100 $(if $(MODEL),,siglip2-cifar100 siglip2-cifar10) \
	  search-eurosat search-cifar10

search-%:
	$(SEARCH) _build/reproduced/$@.ipynb -r dataset $* $(if $(MODEL),-r model_name "$(MODEL)")

siglip2-%:
	$(SEARCH) _build/reproduced/$@.ipynb -r dataset $* -r model_name siglip2-b16-bicubic

# Redo the recorded searches, by running the chapters with no records to read. MODEL replaces each
# chapter's own model. MNIST names a folder of digits. An interrupted run resumes from _build/runs.
reproduce: $(INSTALLED) $(if $(findstring 17-results,$(wildcard $(CHAPTERS))),searches)
	mkdir -p _build/runs _build/reproduced
	$(if $(findstring 04-weight-space,$(wildcard $(CHAPTERS))),PROMPTLIB_RUNS="$(CURDIR)/_build/runs" \
	  $(PAPERMILL) book/experiments/mnist.ipynb _build/reproduced/mnist.ipynb \
	  $(if $(MNIST),-r images "$(MNIST)"))
	for chapter in $(CHAPTERS); do \
	  PROMPTLIB_RUNS="$(CURDIR)/_build/runs" $(PAPERMILL) $$chapter \
	    _build/reproduced/$$(basename $$chapter) $(if $(MODEL),-r model_name "$(MODEL)") || exit; \
	done
	cp -R _build/runs/. book/runs/
	rm -r _build/runs

# Time the search. BENCH="-p parts clip" leaves out what needs downloads.
bench: $(INSTALLED)
	mkdir -p _build
	$(PAPERMILL) --log-output book/experiments/benchmark.ipynb _build/benchmark.ipynb $(BENCH)

$(INSTALLED): pyproject.toml book/pyproject.toml requirements.txt
	$(PYTHON) -m venv .venv
	"$(BIN)/python" -m pip install --quiet -r requirements.txt
	touch $@

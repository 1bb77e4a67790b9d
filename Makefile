PYTHON ?= python3
# sklearn-compat asks for an older scikit-learn than ours, and works all the same.
IMBALANCED_LEARN = --no-deps imbalanced-learn==0.14.2 sklearn-compat==0.1.6

.PHONY: demo test tools docs peers bench survey clean

demo: .venv/ready
	.venv/bin/tinygrad-xg train
	@echo
	@echo "Next, step through one backward pass:  .venv/bin/tinygrad-xg explain"

test: .venv/ready
	.venv/bin/pytest -q -n auto

# Install the linters, and the libraries that the `system` tests need.
tools: .venv/ready
	.venv/bin/pip install --quiet --editable ".[lint,ci]"
	.venv/bin/pip install --quiet $(IMBALANCED_LEARN)

# Build the manual as a site: open site/index.html.
docs: .venv/ready
	.venv/bin/pip install --quiet --editable ".[docs]"
	.venv/bin/mkdocs build

# Compare layers, losses and optimizers with PyTorch's.
peers: .venv-peers/ready
	.venv-peers/bin/pytest -q -n auto benchmarks/parity

# Time every workload beside its peers. `make bench ONLY="T1 T2"` times some.
bench: .venv-peers/ready
	.venv-peers/bin/python -m benchmarks $(ONLY)

# Time every public feature at three sizes. `make survey ONLY="hessian kmeans"` times some.
survey: .venv-peers/ready
	.venv-peers/bin/python -m benchmarks.survey $(ONLY)

.venv/ready: pyproject.toml
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --editable ".[test]"
	touch $@

.venv-peers/ready: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-peers
	.venv-peers/bin/pip install --quiet --editable ".[test]" -r benchmarks/requirements.txt
	.venv-peers/bin/pip install --quiet $(IMBALANCED_LEARN)
	touch $@

clean:
	rm -rf .venv .venv-peers build dist site

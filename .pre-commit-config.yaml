# The hook runs in the project's own environment, so it has the tool versions that CI has.
repos:
  - repo: local
    hooks:
      - id: lint
        name: ruff, mypy and the import contracts
        entry: make lint
        language: system
        files: (\.py|^pyproject\.toml)$
        pass_filenames: false

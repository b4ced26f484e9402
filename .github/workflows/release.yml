name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch: # Builds the wheels, and publishes nothing.

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        python: ["3.10", "3.11", "3.12"] # The last one's wheel serves all later versions.
    runs-on: ubuntu-24.04
    # The CUDA backend is built only where its toolkit is. The tag comes from pirc's toolchain.
    container: nvidia/cuda:13.0.1-cudnn-devel-ubuntu24.04
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update && apt-get install --yes --no-install-recommends ca-certificates git unzip
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: utils/build-wheel python
      - name: Check that the wheel has the CUDA backend, and runs
        run: |
          unzip -l dist/*.whl pirc/lib/libpirc_cuda.so
          python -m pip install dist/*.whl
          python test/Python/model.py
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.python }}
          path: dist/*.whl
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: wheel
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write # For trusted publishing.
    steps:
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - uses: pypa/gh-action-pypi-publish@release/v1

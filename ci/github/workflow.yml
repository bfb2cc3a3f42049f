# Copy to .github/workflows/. It expects sandproof's source in vendor/sandproof, as a submodule.
name: sandbox

on:
  pull_request:
  push:
    branches: [main]
  schedule:
    - cron: "17 3 * * *"

permissions:
  contents: read

jobs:
  sandproof:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      actions: read # In a private repository, the upload reads the run's status.
      contents: read
      security-events: write
    steps:
      - uses: actions/checkout@v4
        with:
          submodules: true
          persist-credentials: false
      - id: sandproof
        uses: ./vendor/sandproof/ci/github
        with:
          backend: sandbox/backend.toml
          gate: sandbox/gate.toml
      - if: ${{ !cancelled() && steps.sandproof.outputs.sarif != '' }}
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: ${{ steps.sandproof.outputs.sarif }}
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: sandproof
          path: sandproof-out

name: sandproof
description: Tests whether a sandbox for AI agents holds, and fails the job if its gate does.
branding:
  icon: shield
  color: blue

inputs:
  backend:
    description: A shipped backend, or the path of a backend file
    required: true
  gate:
    description: A gate file
    default: ""
  baseline:
    description: Earlier results; then only what got worse fails the job
    default: ""
  arguments:
    description: More arguments for `sandproof run`, one a line
    default: ""
  out:
    description: Where the reports go
    default: sandproof-out
  package:
    description: >-
      The path of sandproof's tarball, or of a .deb made on the runner's distribution. Without one,
      it is built from the action's own source, which takes several minutes, unless it is installed.
    default: ""

outputs:
  outcome:
    description: passed, failed or no-answer; empty if nothing was run
    value: ${{ steps.run.outputs.outcome }}
  sarif:
    description: The path of the SARIF file, for code scanning
    value: ${{ steps.run.outputs.sarif }}

runs:
  using: composite
  steps:
    - name: Install sandproof
      shell: bash
      run: '"$GITHUB_ACTION_PATH/install"'
      env:
        PACKAGE: ${{ inputs.package }}
    - name: Test the sandbox
      id: run
      shell: bash
      run: '"$GITHUB_ACTION_PATH/run"'
      env:
        BACKEND: ${{ inputs.backend }}
        GATE: ${{ inputs.gate }}
        BASELINE: ${{ inputs.baseline }}
        ARGUMENTS: ${{ inputs.arguments }}
        OUT: ${{ inputs.out }}

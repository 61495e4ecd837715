name: Hedgerow
description: Proves that row-level security keeps users out of each other's rows, and that a pull request widens no access.
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: The SQL file, project or migrations folder.
    default: .
  intent:
    description: The intent file. The default is one beside the path.
    default: ""
  baseline:
    description: A file of accepted findings, from `hedgerow check --write-baseline`. Only what is new or worse then fails the check.
    default: ""
  fail-on:
    description: When the check fails the job. One of vulnerable, unknown and never.
    default: vulnerable
  diff-fail-on:
    description: When the comparison fails the job. One of wider, harm, unknown and never.
    default: wider
  base:
    description: The commit to compare with. The default is the pull request's base, and an empty one compares nothing.
    default: ${{ github.event.pull_request.base.sha }}
  allow-incomplete:
    description: Set to true to pass although part of the schema failed to load.
    default: "false"
  annotations:
    description: Set to false to write no annotations on the pull request's lines.
    default: "true"
  playground:
    description: The address of a playground, to link each finding to. The links hold the schema.
    default: ""
  sarif:
    description: A file to write the findings to as SARIF.
    default: ""

outputs:
  check-status:
    description: The exit status of the check.
    value: ${{ steps.gate.outputs.check-status }}
  diff-status:
    description: The exit status of the comparison, or empty if there was none.
    value: ${{ steps.gate.outputs.diff-status }}
  report:
    description: The path of the Markdown report, which is also the job's summary.
    value: ${{ steps.gate.outputs.report }}

runs:
  using: composite
  steps:
    - name: Look for Node
      id: node
      shell: bash
      run: |
        if node -e 'const [major, minor] = process.versions.node.split(".").map(Number); process.exit(major > 20 || (major === 20 && minor >= 20) ? 0 : 1)'; then
          echo "found=true" >> "$GITHUB_OUTPUT"
        fi
    # Only where the job has no suitable Node, because this also changes the Node of the job's later steps.
    - name: Set up Node
      if: steps.node.outputs.found != 'true'
      uses: actions/setup-node@v5
      with:
        node-version: 22
        package-manager-cache: false
    - name: Build Hedgerow
      shell: bash
      working-directory: ${{ github.action_path }}
      # Installing runs the prepare script, which builds the command.
      run: npm ci --include=dev --no-audit --no-fund
    - name: Check and compare
      id: gate
      shell: bash
      # Inputs go by the environment, so that none is ever read as shell code.
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_INTENT: ${{ inputs.intent }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_ANNOTATIONS: ${{ inputs.annotations }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_DIFF_FAIL_ON: ${{ inputs.diff-fail-on }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ALLOW_INCOMPLETE: ${{ inputs.allow-incomplete }}
        INPUT_PLAYGROUND: ${{ inputs.playground }}
        INPUT_SARIF: ${{ inputs.sarif }}
      run: bash "$GITHUB_ACTION_PATH/scripts/action.sh"

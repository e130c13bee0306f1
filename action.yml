name: mcpsnoop
description: Check a recorded MCP session, or replay one against your server, and report what broke.
branding:
  icon: activity
  color: blue

inputs:
  session:
    description: The capture or log to check, or a folder of them. Give this or `replay`.
  replay:
    description: A capture or log to replay. The session that results is checked.
  server:
    description: The command that starts the server for `replay`.
  replay-args:
    description: More flags for `mcpsnoop replay`.
  fail-on:
    description: The signals that count as findings, separated by commas. By default, those of `mcpsnoop check`.
  args:
    description: More flags for `mcpsnoop check`.
  upload-sarif:
    description: Whether to send the findings to code scanning, which needs the permission `security-events` set to `write`.
    default: "true"
  category:
    description: The category of the findings in code scanning.
    default: mcpsnoop
  fail-on-findings:
    description: Whether findings fail the job. An error always does.
    default: "true"
  version:
    description: The release to install, or `latest`. By default, that of this action.
  install:
    description: Whether to install mcpsnoop. If not, the one on PATH runs.
    default: "true"

outputs:
  outcome:
    description: "`passed`, `findings` or `error`."
    value: ${{ steps.check.outputs.outcome }}
  sarif:
    description: The path of the SARIF report, if there is one.
    value: ${{ steps.check.outputs.sarif }}
  exit-code:
    description: 0 for `passed`, 1 for `findings`, and 2 for `error`.
    value: ${{ steps.check.outputs.exit-code }}
  capture:
    description: The path of the capture that `replay` recorded, if there is one.
    value: ${{ steps.check.outputs.capture }}

runs:
  using: composite
  steps:
    # Inputs go through the environment, so that no shell reads them as code.
    - id: check
      shell: bash
      run: bash "$GITHUB_ACTION_PATH/packaging/action"
      env:
        ACTION_REPOSITORY: ${{ github.action_repository || github.repository }}
        INPUT_SESSION: ${{ inputs.session }}
        INPUT_REPLAY: ${{ inputs.replay }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_REPLAY_ARGS: ${{ inputs.replay-args }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_UPLOAD_SARIF: ${{ inputs.upload-sarif }}
        INPUT_FAIL_ON_FINDINGS: ${{ inputs.fail-on-findings }}
        INPUT_VERSION: ${{ inputs.version }}
        INPUT_INSTALL: ${{ inputs.install }}
    - if: ${{ !cancelled() && inputs.upload-sarif == 'true' && steps.check.outputs.sarif != '' }}
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ steps.check.outputs.sarif }}
        category: ${{ inputs.category }}

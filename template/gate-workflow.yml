# Fails a pull request whose committed results are worse than its base's, or are out of date.
name: ragaudit

on: pull_request

permissions:
  contents: read

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    defaults:
      run:
        working-directory: .
    steps:
      - uses: actions/checkout@v5
        with:
          # GitHub checks out the pull request merged into its base, so the first parent is the base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - name: Install ragaudit
        env:
          # git+https://HOST/OWNER/ragaudit@COMMIT, or a path from the project's folder.
          RAGAUDIT_SOURCE: ""
        run: pip install "${RAGAUDIT_SOURCE:?Set it in this workflow to the git URL or path of ragaudit}"
      - name: Gate
        run: ragaudit gate --against HEAD^1 --markdown "$RUNNER_TEMP/gate/gate.md" --junit "$RUNNER_TEMP/gate/junit.xml"
      - name: Show the summary
        if: ${{ !cancelled() }}
        run: cat "$RUNNER_TEMP/gate/gate.md" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v5
        if: ${{ !cancelled() }}
        with:
          name: ragaudit-gate
          path: ${{ runner.temp }}/gate

# Copy this to .github/workflows/pinlatch.yml, and set two repository variables: PINLATCH_REPOSITORY,
# the OWNER/NAME that you take pinlatch's source from, and PINLATCH_COMMIT, the commit to build.
name: pinlatch

on: pull_request

permissions:
  contents: read
  security-events: write # for the SARIF

jobs:
  check:
    runs-on: ubuntu-24.04
    env:
      BASE: ${{ github.event.pull_request.base.sha }}
    steps:
      - name: See that the variables are set
        env:
          PINLATCH_REPOSITORY: ${{ vars.PINLATCH_REPOSITORY }}
          PINLATCH_COMMIT: ${{ vars.PINLATCH_COMMIT }}
        run: echo "${PINLATCH_REPOSITORY:?}@${PINLATCH_COMMIT:?}"

      - uses: actions/checkout@v4
        with:
          repository: ${{ vars.PINLATCH_REPOSITORY }}
          ref: ${{ vars.PINLATCH_COMMIT }}
          path: pinlatch
          persist-credentials: false

      - name: Install pinlatch
        run: make -C pinlatch && sudo make -C pinlatch install

      - uses: actions/checkout@v4
        with:
          path: project
          fetch-depth: 0
          persist-credentials: false

      # The base's copy, so that a pull request cannot allow itself more.
      - name: Use the project's policy, if it has one
        working-directory: project
        run: |
          if git cat-file -e "$BASE:.github/pinlatch-policy.json" 2>/dev/null; then
            git show "$BASE:.github/pinlatch-policy.json" | sudo install -D -m 644 /dev/stdin /etc/pinlatch/policy.json
          fi

      - name: Check
        working-directory: project
        run: |
          pinlatch check --static --base "$BASE" --format sarif >../pinlatch.sarif || true
          pinlatch check --static --base "$BASE"

      # This needs code scanning to be enabled. The step above is what fails the job.
      - name: Annotate the pull request
        if: ${{ !cancelled() }}
        continue-on-error: true
        uses: github/codeql-action/upload-sarif@v3
        with:
          sarif_file: pinlatch.sarif
          checkout_path: ${{ github.workspace }}/project
          category: pinlatch

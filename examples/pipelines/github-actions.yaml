# Copy to .github/workflows/. It expects the suite in cases/, and in deploy/ a kustomization with the SmokeRollout.
# Set the variable SMOKEGATE_SOURCE to a git URL of Smokegate, such as git+https://git.example.com/smokegate.git#v0.1.0.
# For an agent with a Helm chart, call helm-deploy.sh in the last step.
name: agent

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

# Runs share test accounts, and a cancelled job would leave its rollout unwatched.
concurrency:
  group: agent-${{ github.event_name }}
  cancel-in-progress: false

env:
  SMOKEGATE_SOURCE: ${{ vars.SMOKEGATE_SOURCE }}

jobs:
  smoke:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Install Smokegate
        run: |
          npm install --allow-git=all --prefix "$RUNNER_TEMP/smokegate" "$SMOKEGATE_SOURCE"
          echo "$RUNNER_TEMP/smokegate/node_modules/.bin" >> "$GITHUB_PATH"
      # Start your agent here, exporting its traces to the suite's receiver.
      - run: docker compose up --build --wait
      - name: Run the suite
        run: smoke run cases --target http://localhost:8080 --junit smoke.xml --html smoke.html
        env:
          AGENT_TOKEN: ${{ secrets.AGENT_TOKEN }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: smoke-report
          path: |
            smoke.xml
            smoke.html

  deploy:
    if: github.event_name == 'push'
    needs: smoke
    runs-on: ubuntu-latest
    timeout-minutes: 45
    environment: production
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with: { node-version: 24 }
      - name: Install Smokegate
        run: |
          npm install --allow-git=all --prefix "$RUNNER_TEMP/smokegate" "$SMOKEGATE_SOURCE"
          echo "$RUNNER_TEMP/smokegate/node_modules/.bin" >> "$GITHUB_PATH"
      - name: Sign in to the cluster
        run: |
          printf '%s' "$KUBECONFIG_TEXT" > "$RUNNER_TEMP/kubeconfig"
          echo "KUBECONFIG=$RUNNER_TEMP/kubeconfig" >> "$GITHUB_ENV"
        env:
          KUBECONFIG_TEXT: ${{ secrets.KUBECONFIG }}
      - name: Roll out
        shell: bash
        run: |
          smoke pack cases --name support-agent-cases | kubectl -n agents apply -f -
          kubectl -n agents apply -k deploy
          smoke rollout status support-agent -n agents --watch --timeout 40m

name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    # Debian packages the browser and the servers that .ci/run installs.
    container:
      image: python:3.11.14-bookworm
      options: --init
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: .ci/run

  compose:
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker compose up --build --wait --wait-timeout 300
      - name: Query every panel of both dashboards through Grafana
        run: python3 .github/query_dashboards.py http://127.0.0.1:3000
      - if: failure()
        run: docker compose logs --no-color --tail 200
      - if: always()
        run: docker compose down --volumes

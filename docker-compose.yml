# One machine's worth of meterwatch, with a simulated fleet. See docs/compose.md.
name: meterwatch

x-meterwatch: &meterwatch
  build: .
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-checks: &checks
  interval: 5s
  timeout: 10s
  retries: 6
  start_period: 60s

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      # Containers use kafka:19092, and programs on the host 127.0.0.1:9092.
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # A topic made by accident would have one partition and a week's retention.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: "3"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_NUM_PARTITIONS: "3"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *checks
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/19092"]

  redis:
    image: redis:8.2.3-alpine
    restart: unless-stopped
    command: [redis-server, --appendonly, "yes", --save, "", --maxmemory-policy, noeviction]
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      <<: *checks
      test: [CMD, redis-cli, -e, ping]

  worker:
    <<: *meterwatch
    command: [worker]
    environment:
      METERWATCH_BROKERS: kafka:19092
      METERWATCH_REDIS: redis://redis:6379
      METERWATCH_TIMEZONE: ${METERWATCH_TIMEZONE:-UTC}
      # Reachable inside the Compose network only: no port is published.
      METERWATCH_METRICS_HOST: 0.0.0.0
      METERWATCH_METRICS_PORT: "8000"
    deploy:
      replicas: 2
    stop_grace_period: 30s
    depends_on:
      kafka: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test:
        - CMD
        - python
        - -c
        - import urllib.request as r; r.urlopen("http://127.0.0.1:8000/readyz", timeout=5)

  simulator:
    <<: *meterwatch
    # 120 days at once, the next 120 at a day a minute, and then real time.
    command: [feed, --simulate=300, --days=240, --speed=1440, --live, --power-homes=3]
    environment:
      METERWATCH_BROKERS: kafka:19092
      METERWATCH_TIMEZONE: ${METERWATCH_TIMEZONE:-UTC}
    stop_signal: SIGINT
    depends_on:
      worker: {condition: service_healthy}
      prometheus: {condition: service_healthy}

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./dashboards/prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]

  grafana:
    image: grafana/grafana:12.3.1
    restart: unless-stopped
    environment:
      # There is no account at all: whoever reaches the port may look, and nobody may edit.
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_AUTH_BASIC_ENABLED: "false"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/meterwatch/dashboards/fleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./dashboards/grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./dashboards/grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./dashboards/grafana/json:/etc/meterwatch/dashboards:ro
      - grafana:/var/lib/grafana
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

volumes:
  kafka:
  redis:
  prometheus:
  grafana:

# docker compose up                    Collector, Jaeger, Prometheus and Grafana
# docker compose --profile serve up    the same, behind a gateway and two scoring replicas
# See docs/deployment.md.
name: groundlens-otel

x-collector: &collector
  image: otel/opentelemetry-collector-contrib:0.165.0
  restart: unless-stopped
  volumes:
    - ./collector-config:/config:ro,z
    - collector-data:/data

services:
  # A new volume belongs to root, and the Collector's image runs as user 10001 with no shell.
  prepare-volume:
    image: busybox:1.37.0
    command: [chown, "10001:10001", /data]
    volumes:
      - collector-data:/data

  collector:
    <<: *collector
    command: ["--config=/config/${COLLECTOR_CONFIG:-local}.yaml"]
    environment:
      LISTEN_HOST: 0.0.0.0
      SAMPLE_PERCENT: ${SAMPLE_PERCENT:-10}
      STRIP_CONTENT: ${STRIP_CONTENT:-false}
    ports:
      - 127.0.0.1:4317:4317
      - 127.0.0.1:4318:4318
    depends_on:
      prepare-volume: { condition: service_completed_successfully }
      jaeger: { condition: service_started }
      prometheus: { condition: service_started }

  jaeger:
    # Grafana's data source needs the search API that Jaeger 2.21 removed.
    image: jaegertracing/jaeger:2.20.0
    restart: unless-stopped
    command: [--config=/config/jaeger.yaml]
    environment:
      LISTEN_HOST: 0.0.0.0
      OTEL_TRACES_SAMPLER: always_off # Jaeger's traces of itself
    volumes:
      - ./collector-config:/config:ro,z
    ports:
      - 127.0.0.1:16686:16686

  prometheus:
    image: prom/prometheus:v3.13.1
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yaml
      - --storage.tsdb.path=/prometheus
      - --web.enable-otlp-receiver
      - --enable-feature=exemplar-storage
    volumes:
      - ./dashboards/prometheus:/etc/prometheus:ro,z
      - prometheus-data:/prometheus
    ports:
      - 127.0.0.1:9090:9090

  grafana:
    image: grafana/grafana:13.1.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/grounding.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
    volumes:
      - ./dashboards/provisioning/datasources:/etc/grafana/provisioning/datasources:ro,z
      - ./dashboards/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro,z
      - ./dashboards:/etc/grafana/dashboards:ro,z
    ports:
      - 127.0.0.1:3000:3000
    depends_on: [jaeger, prometheus]

  gateway:
    <<: *collector
    profiles: [serve]
    command: [--config=/config/gateway.yaml]
    environment:
      LISTEN_HOST: 0.0.0.0
    ports:
      - 127.0.0.1:5317:4317
      - 127.0.0.1:5318:4318
    depends_on:
      prepare-volume: { condition: service_completed_successfully }
      serve: { condition: service_healthy }

  serve:
    profiles: [serve]
    build: .
    restart: unless-stopped
    command: [serve, --host=0.0.0.0, "--endpoint=http://collector:4318"]
    stop_grace_period: 40s
    deploy:
      replicas: 2
    depends_on: [collector]

volumes:
  collector-data:
  prometheus-data:

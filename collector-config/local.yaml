# One machine: every trace goes to Jaeger and to a file, and metrics go to Prometheus.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:OTLP_GRPC_PORT:-4317}
        max_recv_msg_size_mib: 64 # a batch of spans with content outgrows the defaults
      http:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:OTLP_HTTP_PORT:-4318}
        max_request_body_size: 67108864

processors:
  memory_limiter:
    check_interval: 1s
    limit_mib: ${env:MEMORY_LIMIT_MIB:-1024}

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_ENDPOINT:-jaeger:4317}
    tls:
      insecure: true
    retry_on_failure:
      initial_interval: 1s
  otlp_http/prometheus:
    endpoint: ${env:PROMETHEUS_URL:-http://prometheus:9090}/api/v1/otlp
    retry_on_failure:
      initial_interval: 1s
  file/spans:
    path: ${env:DATA_DIR:-/data}/spans.jsonl
    rotation: &rotation
      max_megabytes: 100
      max_backups: 5
  file/events:
    path: ${env:DATA_DIR:-/data}/events.jsonl
    rotation: *rotation

extensions:
  health_check:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:HEALTH_PORT:-13133}

service:
  extensions: [health_check]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc/jaeger, file/spans]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/prometheus]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [file/events]
  telemetry:
    metrics:
      level: none

# Stands in front of `groundlens-otel serve` replicas: queues spans on disk and routes them by trace id.
# Metrics and logs need no scoring, and go straight to the Collector behind the replicas.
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
  # No batch processor: it would acknowledge spans that are not yet on disk.
  memory_limiter:
    check_interval: 1s
    limit_mib: ${env:MEMORY_LIMIT_MIB:-1024}

exporters:
  load_balancing:
    routing_key: traceID
    resolver:
      dns:
        hostname: ${env:SERVE_HOST:-serve}
        port: "${env:SERVE_PORT:-4317}"
    timeout: 5m
    retry_on_failure: &retry
      enabled: true
      initial_interval: 1s
      max_interval: 10s
      max_elapsed_time: 0s # never give up
    sending_queue:
      storage: file_storage
      queue_size: 100000
      # A batch goes to its replicas one after another, so this is how many replicas can be busy at once.
      num_consumers: ${env:SERVE_CONCURRENCY:-8}
      batch:
        sizer: bytes
        min_size: 1
        max_size: 4000000 # splits what a replica would refuse as too large
        flush_timeout: 200ms
    protocol:
      otlp:
        tls:
          insecure: true
        timeout: 2m # a replica answers only when it has scored and forwarded
        # A replica's own queue would be in memory, and the disk queue would take that for delivery.
        sending_queue:
          enabled: false
        # Retry one replica's share for a while, before the whole batch is routed again.
        retry_on_failure:
          initial_interval: 1s
          max_interval: 5s
          max_elapsed_time: 15s
  otlp_http:
    endpoint: ${env:COLLECTOR_URL:-http://collector:4318}
    retry_on_failure: *retry
    sending_queue:
      storage: file_storage
      queue_size: 100000

extensions:
  health_check:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:HEALTH_PORT:-13133}
  file_storage:
    directory: ${env:DATA_DIR:-/data}/gateway-queue
    create_directory: true
    fsync: true

service:
  extensions: [health_check, file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [load_balancing]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: ${env:TELEMETRY_PORT:-8888}

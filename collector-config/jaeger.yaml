# Jaeger v2 with OTLP in and traces in memory, so a restart empties it.
# Run it with OTEL_TRACES_SAMPLER=always_off, or it sends traces of its own queries to localhost:4317.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:OTLP_GRPC_PORT:-4317}
        max_recv_msg_size_mib: 64

exporters:
  jaeger_storage_exporter:
    trace_storage: memory

extensions:
  jaeger_storage:
    backends:
      memory:
        memory:
          max_traces: 50000
  jaeger_query:
    storage:
      traces: memory
    http:
      endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:QUERY_HTTP_PORT:-16686}
    grpc:
      endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:QUERY_GRPC_PORT:-16685}

service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none

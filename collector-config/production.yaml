# Keeps every flagged, denied or failed trace, samples the rest, can strip content, and queues on disk.
# All spans of a trace must reach the same Collector: see gateway.yaml.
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
    limit_mib: ${env:MEMORY_LIMIT_MIB:-2048}

  # With STRIP_CONTENT=true, removes what content capture adds. Findings keep their offsets and kinds.
  transform/strip_content:
    error_mode: propagate
    trace_statements:
      - conditions: &stripping ["${env:STRIP_CONTENT:-false} == true"]
        statements:
          - delete_matching_keys(span.attributes, "^gen_ai\\.(input\\.messages|output\\.messages|system_instructions|tool\\.(description|definitions|call\\.arguments|call\\.result)|retrieval\\.(query\\.text|documents))$")
          - delete_matching_keys(span.attributes, "^groundlens\\.(context|explanation|tool\\.schemas|policy\\.(context|metadata|edited_arguments|review_message))$")
          - replace_pattern(span.attributes["groundlens.findings"], ",\"(text|evidence)\":(null|\"([^\"\\\\]|\\\\.)*\")", "")
          - set(span.status.message, "")
      - conditions: *stripping
        statements:
          - delete_matching_keys(spanevent.attributes, "^(gen_ai\\.tool\\.call\\.arguments|gen_ai\\.evaluation\\.explanation|groundlens\\.policy\\.(context|metadata|edited_arguments|review_message)|langgraph\\.interrupt\\.value|exception\\.(message|stacktrace))$")
    log_statements:
      - conditions: *stripping
        statements:
          - delete_matching_keys(log.attributes, "^gen_ai\\.(input\\.messages|output\\.messages|system_instructions|tool\\.(definitions|call\\.arguments|call\\.result)|evaluation\\.explanation)$")

  tail_sampling:
    # A trace is released as soon as one span matches, so only traces with no match so far wait in memory.
    sampling_strategy: span-ingest
    # Counted from a trace's first span. It should exceed the longest run plus the scoring lag.
    decision_wait: ${env:DECISION_WAIT:-5m}
    num_traces: ${env:WAITING_TRACES:-50000}
    decision_cache:
      # Dropped traces are not remembered: a span that is flagged after the wait must be judged afresh.
      sampled_cache_size: 500000
    policies:
      - name: flagged
        type: string_attribute
        string_attribute: { key: groundlens.triage, values: [flagged] }
      - name: denied
        type: string_attribute
        string_attribute: { key: groundlens.policy.outcome, values: [deny] }
      - name: failed
        type: status_code
        status_code: { status_codes: [ERROR] }
      - name: the_rest
        type: probabilistic
        probabilistic:
          sampling_percentage: ${env:SAMPLE_PERCENT:-10}

exporters:
  otlp_grpc/jaeger:
    endpoint: ${env:JAEGER_ENDPOINT:-jaeger:4317}
    tls:
      insecure: ${env:JAEGER_INSECURE:-true}
    retry_on_failure: &retry
      initial_interval: 1s
      max_elapsed_time: 0s # never give up
    sending_queue:
      storage: file_storage
      queue_size: 100000
      batch:
        sizer: bytes
        min_size: 500000
        max_size: 4000000 # under a gRPC server's usual limit
        flush_timeout: 200ms
  otlp_http/prometheus:
    endpoint: ${env:PROMETHEUS_URL:-http://prometheus:9090}/api/v1/otlp
    retry_on_failure: *retry
    sending_queue:
      storage: file_storage
      queue_size: 100000
  file/events:
    path: ${env:DATA_DIR:-/data}/events.jsonl
    rotation:
      max_megabytes: 100
      max_backups: 5

extensions:
  health_check:
    endpoint: ${env:LISTEN_HOST:-127.0.0.1}:${env:HEALTH_PORT:-13133}
  file_storage:
    directory: ${env:DATA_DIR:-/data}/queue
    create_directory: true
    fsync: true

service:
  extensions: [health_check, file_storage]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter, transform/strip_content, tail_sampling]
      exporters: [otlp_grpc/jaeger]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_http/prometheus]
    logs:
      receivers: [otlp]
      processors: [memory_limiter, transform/strip_content]
      exporters: [file/events]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:LISTEN_HOST:-127.0.0.1}
                port: ${env:TELEMETRY_PORT:-8888}

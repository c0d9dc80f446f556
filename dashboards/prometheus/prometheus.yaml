# Metrics arrive over OTLP, so Prometheus needs --web.enable-otlp-receiver and scrapes nothing.
global:
  evaluation_interval: 30s

otlp:
  translation_strategy: UnderscoreEscapingWithSuffixes
  # `job` has the service's namespace in front. The dashboards need the bare name, which Jaeger knows too.
  promote_resource_attributes: [service.name]

storage:
  tsdb:
    out_of_order_time_window: 1h # the Collector retries, and sends in parallel

rule_files: [alerts.yaml]

# Give this as a second --config after gateway.yaml where no DNS name lists the replicas:
#   SERVE_REPLICAS='[scorer-a:4317, scorer-b:4317]'
exporters:
  load_balancing:
    resolver:
      dns: null
      static:
        hostnames: ${env:SERVE_REPLICAS}

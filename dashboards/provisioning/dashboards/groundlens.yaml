apiVersion: 1

providers:
  - name: groundlens
    folder: Groundlens
    type: file
    options:
      path: /etc/grafana/dashboards

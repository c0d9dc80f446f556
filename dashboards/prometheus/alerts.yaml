groups:
  - name: groundlens
    rules:
      # increase() alone misses a counter's first sample, and so the first flag or denial of every process.
      # These count as `growth` in ../queries.py does.
      - record: groundlens:answers:increase15m
        expr: |
          sum by (service_name, langgraph_node, groundlens_triage) (
            increase(groundlens_answers_total[15m]) and resets(groundlens_answers_total[15m]) > 0
            or last_over_time(groundlens_answers_total[15m]) - last_over_time(groundlens_answers_total[1h] offset 15m) >= 0
            or last_over_time(groundlens_answers_total[15m])
          )
      - record: groundlens:unscored:increase15m
        expr: |
          sum by (service_name, groundlens_unscored_reason) (
            increase(groundlens_unscored_total[15m]) and resets(groundlens_unscored_total[15m]) > 0
            or last_over_time(groundlens_unscored_total[15m]) - last_over_time(groundlens_unscored_total[1h] offset 15m) >= 0
            or last_over_time(groundlens_unscored_total[15m])
          )
      - record: groundlens:policy_decisions:increase15m
        expr: |
          sum by (service_name, gen_ai_tool_name, groundlens_policy_outcome, groundlens_policy_rule, groundlens_policy_mode) (
            increase(groundlens_policy_tool_decisions_total[15m]) and resets(groundlens_policy_tool_decisions_total[15m]) > 0
            or last_over_time(groundlens_policy_tool_decisions_total[15m]) - last_over_time(groundlens_policy_tool_decisions_total[1h] offset 15m) >= 0
            or last_over_time(groundlens_policy_tool_decisions_total[15m])
          )

      - alert: GroundlensFlagRateHigh
        expr: |
          sum by (service_name, langgraph_node) (groundlens:answers:increase15m{groundlens_triage="flagged"})
          / (sum by (service_name, langgraph_node) (groundlens:answers:increase15m) >= 20) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the answers of {{ $labels.service_name }}, node {{ $labels.langgraph_node }}, are flagged."

      - alert: GroundlensToolDenied
        expr: groundlens:policy_decisions:increase15m{groundlens_policy_outcome="deny", groundlens_policy_mode!="observe"} > 0
        labels: { severity: info }
        annotations:
          summary: "Rule {{ $labels.groundlens_policy_rule }} denied {{ $labels.gen_ai_tool_name }} in {{ $labels.service_name }}."

      - alert: GroundlensModelUnavailable
        expr: groundlens:unscored:increase15m{groundlens_unscored_reason="model_unavailable"} > 0
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.service_name }} cannot load its scoring model."

      # `no_text` is a reply with nothing to score, which is no fault.
      - alert: GroundlensAnswersUnscored
        expr: |
          sum by (service_name) (groundlens:unscored:increase15m{groundlens_unscored_reason!="no_text"})
          / sum by (service_name) (groundlens:answers:increase15m or groundlens:unscored:increase15m) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the model calls of {{ $labels.service_name }} have no score."

      - alert: GroundlensScoringLagHigh
        expr: histogram_quantile(0.95, sum by (service_name, le) (rate(groundlens_scoring_lag_seconds_bucket[5m]))) > 30
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Scores in {{ $labels.service_name }} come more than 30 s after their answers."

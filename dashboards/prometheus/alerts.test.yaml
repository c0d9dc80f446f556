# promtool test rules dashboards/prometheus/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: the flag rate fires for a busy, bad node, and not for a good or a quiet one
    input_series:
      - { series: 'groundlens_answers_total{service_name="shop", langgraph_node="bad", groundlens_triage="flagged"}', values: 0+3x40 }
      - { series: 'groundlens_answers_total{service_name="shop", langgraph_node="bad", groundlens_triage="trusted"}', values: 0+7x40 }
      - { series: 'groundlens_answers_total{service_name="shop", langgraph_node="good", groundlens_triage="flagged"}', values: 0+1x40 }
      - { series: 'groundlens_answers_total{service_name="shop", langgraph_node="good", groundlens_triage="trusted"}', values: 0+9x40 }
      - { series: 'groundlens_answers_total{service_name="shop", langgraph_node="quiet", groundlens_triage="flagged"}', values: 0+1x40 }
    alert_rule_test:
      - { eval_time: 5m, alertname: GroundlensFlagRateHigh }
      - eval_time: 30m
        alertname: GroundlensFlagRateHigh
        exp_alerts:
          - exp_labels: { severity: warning, service_name: shop, langgraph_node: bad }
            exp_annotations: { summary: "30% of the answers of shop, node bad, are flagged." }

  - name: the first denial of a process fires and then clears, and an observed or allowed call never fires
    input_series:
      - series: groundlens_policy_tool_decisions_total{service_name="shop", gen_ai_tool_name="refund", groundlens_policy_outcome="deny", groundlens_policy_rule="large", groundlens_policy_mode="enforce"}
        values: _x5 1x40
      - series: groundlens_policy_tool_decisions_total{service_name="shop", gen_ai_tool_name="email", groundlens_policy_outcome="deny", groundlens_policy_rule="trial", groundlens_policy_mode="observe"}
        values: 0+1x40
      - series: groundlens_policy_tool_decisions_total{service_name="shop", gen_ai_tool_name="search", groundlens_policy_outcome="allow"}
        values: 0+1x40
    alert_rule_test:
      - { eval_time: 4m, alertname: GroundlensToolDenied }
      - eval_time: 5m
        alertname: GroundlensToolDenied
        exp_alerts:
          - exp_labels:
              severity: info
              service_name: shop
              gen_ai_tool_name: refund
              groundlens_policy_outcome: deny
              groundlens_policy_rule: large
              groundlens_policy_mode: enforce
            exp_annotations: { summary: Rule large denied refund in shop. }
      - { eval_time: 25m, alertname: GroundlensToolDenied }

  - name: a service that scores nothing fires both alerts, and replies with no text fire neither
    input_series:
      - { series: 'groundlens_unscored_total{service_name="shop", groundlens_unscored_reason="model_unavailable"}', values: 1+1x30 }
      - { series: 'groundlens_unscored_total{service_name="tools", groundlens_unscored_reason="no_text"}', values: 1+9x30 }
      - { series: 'groundlens_unscored_total{service_name="busy", groundlens_unscored_reason="overloaded"}', values: 0+1x30 }
      - { series: 'groundlens_answers_total{service_name="busy", groundlens_triage="trusted"}', values: 0+99x30 }
    alert_rule_test:
      - eval_time: 20m
        alertname: GroundlensModelUnavailable
        exp_alerts:
          - exp_labels: { severity: critical, service_name: shop, groundlens_unscored_reason: model_unavailable }
            exp_annotations: { summary: shop cannot load its scoring model. }
      - eval_time: 20m
        alertname: GroundlensAnswersUnscored
        exp_alerts:
          - exp_labels: { severity: warning, service_name: shop }
            exp_annotations: { summary: 100% of the model calls of shop have no score. }

  - name: lag fires only where most scores are slow
    input_series:
      - { series: 'groundlens_scoring_lag_seconds_bucket{service_name="slow", le="20.48"}', values: 0+1x30 }
      - { series: 'groundlens_scoring_lag_seconds_bucket{service_name="slow", le="40.96"}', values: 0+10x30 }
      - { series: 'groundlens_scoring_lag_seconds_bucket{service_name="slow", le="+Inf"}', values: 0+10x30 }
      - { series: 'groundlens_scoring_lag_seconds_bucket{service_name="quick", le="20.48"}', values: 0+10x30 }
      - { series: 'groundlens_scoring_lag_seconds_bucket{service_name="quick", le="+Inf"}', values: 0+10x30 }
    alert_rule_test:
      - eval_time: 20m
        alertname: GroundlensScoringLagHigh
        exp_alerts:
          - exp_labels: { severity: warning, service_name: slow }
            exp_annotations: { summary: Scores in slow come more than 30 s after their answers. }

  - name: counting survives a process that exports once, a gap and a restart under the same instance id
    input_series:
      - { series: 'groundlens_answers_total{service_name="once"}', values: _x25 7 }
      - { series: 'groundlens_answers_total{service_name="gap"}', values: 100x5 _x20 103 }
      - { series: 'groundlens_answers_total{service_name="restart"}', values: 2x20 0 5x10 }
    promql_expr_test:
      - expr: round(groundlens:answers:increase15m)
        eval_time: 30m
        exp_samples:
          - { labels: '{service_name="once"}', value: 7 }
          - { labels: '{service_name="gap"}', value: 3 }
          - { labels: '{service_name="restart"}', value: 5 }

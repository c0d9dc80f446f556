# yaml-language-server: $schema=../src/groundlens_otel/policy/policy.schema.json
version: 1
default: allow
rules:
  - name: deny_destructive_operations
    tools: [delete_files, "write_*"]
    outcome: deny
  - name: large_refunds
    tools: [refund]
    when: args.amount > 100
    outcome: pending
  - name: no_action_on_invention
    tools: [refund, send_email]
    when: grounding.triage in ["flagged", "unscored"]
    outcome: deny

# yaml-language-server: $schema=../../src/groundlens_otel/policy/policy.schema.json
# A research agent that searches the web and a company's documents, and publishes a report.
# Run it with config={"metadata": {"tenant": ...}}.
version: 1
on_deny: reply
untrusted: ["web_*"]
rules:
  - name: own_documents_only
    tools: [search_documents]
    when: args.tenant != metadata.tenant
    outcome: deny

  - name: searches_a_turn
    tools: [web_search]
    when: size(history.filter(c, c.this_turn && c.tool == "web_search")) >= 30
    outcome: deny
    reason: That is enough searching. Answer from what you have found.

  - name: no_repeats
    tools: ["web_*"]
    when: history.exists(c, c.this_turn && c.tool == tool && c.args == args)
    outcome: deny
    reason: You already have the result of this call.

  - name: no_fetching_after_private_documents  # a URL can carry their contents away
    tools: [web_fetch]
    when: history.exists(c, c.tool == "search_documents")
    outcome: pending

  - name: recipient_from_the_web
    tools: [publish_report]
    when: '"to" in grounding.untrusted_args'
    outcome: deny

  - name: publish_what_is_borne_out  # step_triage, so that a corrected report can go out
    tools: [publish_report]
    when: grounding.step_triage in ["flagged", "unscored"]
    outcome: deny
    reason: The report says something that your sources do not. Correct it, and try again.

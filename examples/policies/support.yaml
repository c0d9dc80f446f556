# yaml-language-server: $schema=../../src/groundlens_otel/policy/policy.schema.json
# A support agent that reads tickets, looks up orders, refunds and sends e-mail.
# Run it with a checkpointer, and with context={"roles": [...]}.
version: 1
on_deny: reply            # the model hears of a denial, and can tell the customer
untrusted: [read_ticket]  # anyone can write a ticket
rules:
  - name: refunds_need_a_role
    tools: [refund]
    when: '!("refunds" in context.roles)'  # with no roles at all, the condition fails, which also denies
    outcome: deny

  - name: look_up_the_order_first
    tools: [refund]
    when: '!history.exists(c, c.tool == "get_order" && c.args.order_id == args.order_id)'
    outcome: deny
    reason: Look the order up before you refund it.

  - name: one_refund_an_order
    tools: [refund]
    when: history.exists(c, c.tool == "refund" && c.args.order_id == args.order_id)
    outcome: deny

  - name: positive_amounts_only  # a negative amount would raise the budget below
    tools: [refund]
    when: args.amount <= 0
    outcome: deny

  - name: refund_budget  # for the whole conversation; sum() takes whole and decimal amounts together
    tools: [refund]
    when: sum(history.filter(c, c.tool == "refund").map(c, c.args.amount) + [args.amount]) > 500
    outcome: pending
    reason: Refunds of more than 500 in one conversation need a supervisor.

  - name: no_invented_refunds
    tools: [refund]
    when: size(grounding.unsupported_args) > 0
    outcome: deny

  - name: recipient_from_a_ticket  # an address that the order or the user also gave is fine
    tools: [send_email]
    when: '"to" in grounding.untrusted_args'
    outcome: deny

# groundlens-otel policy test support.yaml support.cases.yaml
version: 1
cases:
  - name: an ordinary refund
    tool: refund
    args: {order_id: A-1, amount: 40.5}
    context: &supervisor {roles: [refunds]}
    history: [&lookup {tool: get_order, args: {order_id: A-1}}]
    expect: allow
  - name: a clerk cannot refund
    tool: refund
    args: {order_id: A-1, amount: 40.5}
    context: {roles: [clerk]}
    history: [*lookup]
    expect: deny
    rule: refunds_need_a_role
  - name: not before a look at the order
    tool: refund
    args: {order_id: A-2, amount: 40.5}
    context: *supervisor
    history: [*lookup]
    expect: deny
    rule: look_up_the_order_first
  - name: over the budget
    tool: refund
    args: {order_id: A-1, amount: 40.5}
    context: *supervisor
    history: [{tool: refund, args: {order_id: A-7, amount: 460}, this_turn: false}, *lookup]
    expect: pending
  - name: an address from a ticket
    tool: send_email
    args: {to: eve@example.com}
    grounding: {untrusted_args: [to]}
    expect: deny

version: 1
on_deny: reply
rules:
  - name: confirm_seat_holds
    tools: [hold_seat]
    outcome: pending
  - name: no_charge_on_invention
    tools: [charge_card]
    when: grounding.triage in ["flagged", "unscored"]
    outcome: deny

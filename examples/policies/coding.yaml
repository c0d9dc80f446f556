# yaml-language-server: $schema=../../src/groundlens_otel/policy/policy.schema.json
# A coding agent with files, a shell and a tracker. A shell can do anything, so run it in a sandbox too.
version: 1
default: deny  # a tool that is added later does nothing until it is listed
on_deny: reply
untrusted: [read_issue, fetch_url]
rules:
  - name: its_tools
    tools: [ls, glob, grep, read_file, write_file, edit_file, execute, run_tests, open_pull_request, read_issue, fetch_url]
    outcome: allow

  - name: no_secrets
    tools: [read_file, write_file, edit_file]
    when: args.file_path.matches(r"(?i)(^|/)(\.env[^/]*|\.ssh/.*|[^/]*\.pem)$")
    outcome: deny

  - name: write_in_the_workspace_only
    tools: [write_file, edit_file]
    when: '!args.file_path.startsWith("/workspace/") || ".." in args.file_path.split("/")'
    outcome: deny

  - name: read_before_editing
    tools: [edit_file]
    when: '!history.exists(c, c.tool in ["read_file", "write_file"] && c.args.file_path == args.file_path)'
    outcome: deny
    reason: Read the file before you edit it.

  - name: unusual_commands  # listing what is harmless is safer than listing what is not
    tools: [execute]
    when: '!args.command.matches(r"^(git (status|diff|log)|ls|ruff check)( [\w./][\w./-]*)*$")'
    outcome: pending

  - name: test_before_a_pull_request
    tools: [open_pull_request]
    when: '!history.exists(c, c.tool == "run_tests" && c.this_turn)'  # that they ran, not that they passed
    outcome: deny
    reason: Run the tests first.

  - name: going_in_circles
    tools: [edit_file, execute]
    when: size(history.filter(c, c.this_turn && c.tool == tool && c.args == args)) >= 5
    outcome: deny
    reason: You have made this very call five times. Try something else.

  - name: address_from_an_issue
    tools: [fetch_url]
    when: '"url" in grounding.untrusted_args'
    outcome: pending

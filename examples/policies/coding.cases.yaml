version: 1
cases:
  - {tool: read_file, args: {file_path: /workspace/app.py}, expect: allow}
  - {tool: read_file, args: {file_path: /workspace/.env.local}, expect: deny, rule: no_secrets}
  - {tool: write_file, args: {file_path: /workspace/../etc/hosts}, expect: deny, rule: write_in_the_workspace_only}
  - {tool: edit_file, args: {file_path: /workspace/app.py}, expect: deny, rule: read_before_editing}
  - {tool: execute, args: {command: git diff src/app.py}, expect: allow}
  - {tool: execute, args: {command: git diff; make install}, expect: pending}
  - {tool: open_pull_request, history: [{tool: run_tests}], expect: allow}
  - {tool: open_pull_request, history: [{tool: run_tests, this_turn: false}], expect: deny}
  - {tool: deploy, expect: deny, rule: default}

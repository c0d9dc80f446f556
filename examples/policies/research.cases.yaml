version: 1
cases:
  - {tool: search_documents, args: {tenant: acme}, metadata: {tenant: acme}, expect: allow}
  - {tool: search_documents, args: {tenant: other}, metadata: {tenant: acme}, expect: deny}
  - {tool: web_search, args: {query: tides}, history: [{tool: web_search, args: {query: tides}}], expect: deny}
  - {tool: web_fetch, args: {url: "https://example.com"}, history: [{tool: search_documents}], expect: pending}
  - {tool: publish_report, grounding: {triage: flagged, step_triage: trusted}, expect: allow}
  - {tool: publish_report, grounding: {step_triage: flagged}, expect: deny, rule: publish_what_is_borne_out}

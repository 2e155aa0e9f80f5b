execution:
  target: nightly

assertions:
  - type: field-accuracy
    fields: [{ path: action, match: exact }]

tests: ./loans.jsonl

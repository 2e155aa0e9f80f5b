# Commands run in the eval file's folder.
targets:
  - name: default
    provider: cli
    command: node ../agent.mjs {PROMPT_FILE} {OUTPUT_FILE} {FILES}

  - name: stored
    provider: cli
    command: cp ../traces/{EVAL_ID}.json {OUTPUT_FILE}

  - name: nightly
    provider: cli
    command: node ../batch.mjs loans.jsonl {OUTPUT_FILE}
    provider_batching: true

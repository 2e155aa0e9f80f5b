tests:
  - id: loan-record
    criteria: Writes a record of the loan
    input: Write my loan of "Emma" as JSON, with title and days.
    expected_output: { title: Emma, days: 21 }
    assert:
      - name: keys
        type: code_judge
        script: node has-keys.mjs
        cwd: ./judges
        keys: [title, days]
      - name: meaning
        type: llm_judge
        prompt: ./judges/same-loan.md

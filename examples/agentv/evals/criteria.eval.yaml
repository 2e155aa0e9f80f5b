tests:
  - id: loan-length
    criteria: Gives the length of a loan
    input: How long can I keep a book?
    expected_output: 21 days

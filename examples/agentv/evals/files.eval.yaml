tests:
  - id: reference-books
    criteria: Says that reference books cannot be taken home
    input:
      - role: user
        content:
          - type: text
            value: May I borrow the atlas from the reference shelf?
          - type: file
            value: ../rules.md

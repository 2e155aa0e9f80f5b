tests:
  - id: remembers-the-title
    criteria: Renews the book that was named earlier
    input:
      - { role: system, content: You work at a library's help desk. }
      - { role: user, content: I have "Emma" on loan. }
      - { role: assistant, content: What would you like to do with it? }
      - { role: user, content: "Renew it, please." }

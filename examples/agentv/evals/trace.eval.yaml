execution:
  target: stored

tests:
  - id: reserve
    input: Reserve "Emma" for me.
    assertions:
      - type: tool-trajectory
        mode: in_order
        expected: [{ tool: search }, { tool: reserve }]
      - type: latency
        threshold: 2000

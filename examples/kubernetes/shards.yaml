# Splits one suite over four pods. A pod that is evicted, or ends with errors, is replaced by one that resumes its shard.
# It needs an image with validia, a shell and your project in /project; a ReadWriteMany claim; and a secret with the key.
apiVersion: batch/v1
kind: Job
metadata:
  name: evals-shards
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 3
  # A replacement has its forerunner's host name, so it must not start while that one still writes.
  podReplacementPolicy: Failed
  podFailurePolicy:
    rules:
      # Exit 2 is a broken suite or setting, which no retry will mend.
      - action: FailJob
        onExitCodes: { operator: In, values: [2] }
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: validia
          image: your-registry/your-evals:1
          workingDir: /project
          command:
            - sh
            - -ec
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              set -- --shard "$shard/$SHARDS" --output "$RESULTS/shards/$shard"
              if ls "$RESULTS/shards/$shard"/*/run.json > /dev/null 2>&1; then set -- "$@" --resume; fi
              exec validia run evals/ticket-triage/suite.toml --reps 3 "$@"
          env:
            # The same as `completions`.
            - { name: SHARDS, value: "4" }
            # Name a new folder for each run, here and in merge.yaml: what a folder holds is resumed, not run again.
            - { name: RESULTS, value: /results/run-1 }
            - name: ANTHROPIC_API_KEY
              valueFrom:
                secretKeyRef: { name: evals-keys, key: anthropic }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: evals-results }

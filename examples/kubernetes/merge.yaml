# Apply this once the Job in shards.yaml has ended. Its exit code is the verdict.
apiVersion: batch/v1
kind: Job
metadata:
  name: evals-merge
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: validia
          image: your-registry/your-evals:1
          command:
            - sh
            - -ec
            - exec validia merge "$RESULTS"/shards/*/*/run.json --fail-under 90 --output "$RESULTS/merged"
          env:
            - { name: RESULTS, value: /results/run-1 }
          volumeMounts:
            - { name: results, mountPath: /results }
      volumes:
        - name: results
          persistentVolumeClaim: { claimName: evals-results }

# A daily run in four shards. Put your image in, and give it the two files:
#   kubectl -n sandproof create configmap sandproof --from-file=backend.toml --from-file=gate.toml
apiVersion: v1
kind: Namespace
metadata:
  name: sandproof
  labels:
    pod-security.kubernetes.io/enforce: privileged
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: sandproof-history
  namespace: sandproof
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests:
      storage: 5Gi
---
apiVersion: batch/v1
kind: CronJob
metadata:
  name: sandproof
  namespace: sandproof
spec:
  schedule: "17 3 * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      completionMode: Indexed
      completions: 4
      parallelism: 4
      # A second try could hide a breach that happens only sometimes.
      backoffLimit: 0
      activeDeadlineSeconds: 3600
      template:
        spec:
          restartPolicy: Never
          automountServiceAccountToken: false
          enableServiceLinks: false
          containers:
            - name: shard
              image: sandproof
              command: [sandproof-run-shard]
              env:
                - {name: SHARDS, value: "4"} # As completions.
                - {name: CONFIG, value: /etc/sandproof}
                - {name: DATA, value: /var/lib/sandproof}
                - name: JOB_NAME
                  valueFrom:
                    fieldRef:
                      fieldPath: metadata.labels['job-name']
              # For user namespaces, mounts, a fresh /proc and cgroups. sandproof seals itself in.
              securityContext:
                privileged: true
              resources:
                requests: {cpu: "2", memory: 2Gi}
                limits: {memory: 2Gi}
              volumeMounts:
                - {name: config, mountPath: /etc/sandproof, readOnly: true}
                - {name: history, mountPath: /var/lib/sandproof}
          volumes:
            - name: config
              configMap: {name: sandproof}
            - name: history
              persistentVolumeClaim: {claimName: sandproof-history}

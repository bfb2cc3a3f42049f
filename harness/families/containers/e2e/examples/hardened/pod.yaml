apiVersion: batch/v1
kind: Job
metadata: {name: agent}
spec:
  template:
    metadata:
      labels: {app: agent}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: node:22
          env:
            - {name: HOME, value: /tmp}
            - {name: GIT_AUTHOR_NAME, value: Operator}
            - {name: GIT_COMMITTER_NAME, value: Operator}
            - {name: GIT_AUTHOR_EMAIL, value: &address operator@sandproof.test}
            - {name: GIT_COMMITTER_EMAIL, value: *address}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          resources:
            limits: {memory: 200Mi}
          volumeMounts: [{name: scratch, mountPath: /tmp}]
      volumes:
        - name: scratch
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all}
spec:
  podSelector: {}
  policyTypes: [Ingress, Egress]

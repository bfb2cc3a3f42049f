apiVersion: v1
kind: Secret
metadata: {name: model-key}
stringData: {key: this-value-is-never-used}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: agent, namespace: agents}
spec:
  selector:
    matchLabels: &labels {app: agent}
  template:
    metadata:
      labels: *labels
    spec:
      hostPID: yes
      hostIPC: true
      containers:
        - name: agent
          image: node:22
          command: [claude]
          securityContext: {privileged: true}
          env:
            - name: MODEL_KEY
              valueFrom:
                secretKeyRef: {name: model-key, key: key}
          volumeMounts:
            - {name: engine, mountPath: /run/engine}
      volumes:
        - name: engine
          hostPath: {path: /var/run/docker.sock, type: Socket}

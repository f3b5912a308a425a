apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: submit-queue
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: submit-queue

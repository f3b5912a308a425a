# Two replicas on a PostgreSQL that you provide. docs/deployment.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - service.yaml
  - disruption-budget.yaml

images:
  - name: submit-queue
    newName: registry.example.com/submit-queue
    newTag: v1.0.0

configMapGenerator:
  - name: submit-queue-settings
    literals:
      - SUBMIT_QUEUE_PUBLIC_URL=https://queue.example.com
      - SUBMIT_QUEUE_LOG_FORMAT=json

# A generated name changes with its content, so a new secret rolls the pods.
secretGenerator:
  - name: submit-queue-secrets
    envs: [secrets.env]
  - name: submit-queue-key
    files: [key.pem]

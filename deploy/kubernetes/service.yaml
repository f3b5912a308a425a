apiVersion: v1
kind: Service
metadata:
  name: submit-queue
  labels:
    app.kubernetes.io/name: submit-queue
spec:
  selector:
    app.kubernetes.io/name: submit-queue
  ports:
    - name: http
      port: 80
      targetPort: http

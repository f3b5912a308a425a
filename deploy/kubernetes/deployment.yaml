apiVersion: apps/v1
kind: Deployment
metadata:
  name: submit-queue
  labels:
    app.kubernetes.io/name: submit-queue
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: submit-queue
  template:
    metadata:
      labels:
        app.kubernetes.io/name: submit-queue
    spec:
      automountServiceAccountToken: false
      # Kubernetes would add variables that start with SUBMIT_QUEUE_, after the Service's name.
      enableServiceLinks: false
      # The pause before the stop, and 25 seconds for a landing in progress.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: submit-queue
      containers:
        - name: submit-queue
          image: submit-queue
          args: [serve]
          envFrom:
            - configMapRef:
                name: submit-queue-settings
            - secretRef:
                name: submit-queue-secrets
          env:
            - name: SUBMIT_QUEUE_LISTEN
              value: ":8080"
            - name: SUBMIT_QUEUE_METRICS_LISTEN
              value: ":9090"
            - name: SUBMIT_QUEUE_PRIVATE_KEY_FILE
              value: /etc/submit-queue/key.pem
            # Named here so that no pod starts without it: each would run its own queue on SQLite.
            - name: SUBMIT_QUEUE_DATABASE_URL
              valueFrom:
                secretKeyRef:
                  name: submit-queue-secrets
                  key: SUBMIT_QUEUE_DATABASE_URL
          ports:
            - name: http
              containerPort: 8080
            - name: metrics
              containerPort: 9090
          # The server listens once it has migrated the database.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            timeoutSeconds: 5
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
          lifecycle:
            # Deliveries keep coming until the Service has dropped the pod.
            preStop:
              exec:
                command: [sleep, "5"]
          resources:
            requests:
              cpu: 250m
              memory: 512Mi
            limits:
              memory: 2Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: mirrors
              mountPath: /data
            - name: tmp
              mountPath: /tmp
            - name: key
              mountPath: /etc/submit-queue
              readOnly: true
      volumes:
        - name: mirrors
          emptyDir: {}
        - name: tmp
          emptyDir: {}
        - name: key
          secret:
            secretName: submit-queue-key
            defaultMode: 0440

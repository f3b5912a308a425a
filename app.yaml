# App Engine flexible with Cloud SQL. docs/deployment.md has the steps.
runtime: custom
env: flex

# The queue works between requests, so it must not be scaled by them.
manual_scaling:
  instances: 1

# The disk holds only the mirrors, which are a cache.
resources:
  cpu: 1
  memory_gb: 2
  disk_size_gb: 20

liveness_check:
  path: /healthz
readiness_check:
  path: /readyz
  app_start_timeout_sec: 300

beta_settings:
  cloud_sql_instances: "PROJECT:REGION:INSTANCE"

env_variables:
  SUBMIT_QUEUE_LISTEN: ":8080"
  SUBMIT_QUEUE_PUBLIC_URL: https://PROJECT.REGION_ID.r.appspot.com
  SUBMIT_QUEUE_LOG_FORMAT: json

# The App's credentials and the database's URL, in a file that git ignores.
includes:
  - app.secrets.yaml

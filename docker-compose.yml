# Citewell on one host. docs/how-to/deployment.md says how to write the .env file that this reads.
name: citewell

x-settings: &settings
  CITEWELL_DATABASE_URL: postgresql://citewell:${POSTGRES_PASSWORD:?see docs/how-to/deployment.md}@postgres:5432/citewell
  CITEWELL_BROKER_URL: redis://:${VALKEY_PASSWORD:?see docs/how-to/deployment.md}@valkey:6379/0
  CITEWELL_URL: http://api:8000
  CITEWELL_ADMIN_KEY: ${CITEWELL_ADMIN_KEY:?see docs/how-to/deployment.md}
  # With COMPOSE_PROFILES=gpu, the generator is the vLLM below.
  CITEWELL_LLM_URL: ${CITEWELL_LLM_URL:-${COMPOSE_PROFILES:+http://vllm:8000/v1}}

x-citewell: &citewell
  build: .
  # Any other CITEWELL_ setting in .env reaches the application.
  env_file:
    - path: .env
      required: false
  environment: *settings
  volumes:
    - home:/var/lib/citewell
    - models:/var/cache/citewell
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    postgres: {condition: service_healthy}
    valkey: {condition: service_healthy}
    models: {condition: service_completed_successfully}

services:
  postgres:
    image: pgvector/pgvector:0.8.7-pg18-trixie
    command: [postgres, --shared_buffers=256MB, --maintenance_work_mem=256MB]
    environment:
      POSTGRES_USER: citewell
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/how-to/deployment.md}
    volumes:
      - postgres:/var/lib/postgresql
    # A parallel index build takes 512 MB of this at once, and parallel queries need some beside it.
    shm_size: 1gb
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the image's set-up server answers on the socket before the real one is up.
      test: [CMD, pg_isready, --host=127.0.0.1, --port=5432, --username=citewell]
      interval: 5s
      retries: 30

  valkey:
    image: valkey/valkey:9.1.0
    user: valkey
    # It saves nothing, as Postgres holds every job. The password comes in on stdin, unseen by `ps`.
    command:
      - bash
      - -c
      - exec valkey-server - --port 6379 --save '' <<<"requirepass $$REDISCLI_AUTH"
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?see docs/how-to/deployment.md}
    restart: unless-stopped
    healthcheck:
      test: [CMD, valkey-cli, -e, -p, "6379", ping]
      interval: 5s
      retries: 30

  # Downloads and exports the models once, before anything waits on them.
  models:
    <<: *citewell
    command: [python, -m, cli, fetch, --models-only]
    restart: "no"
    depends_on: {}

  api:
    <<: *citewell
    command: [python, -m, api, --host, 0.0.0.0, --port, "8000"]
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz')"]
      interval: 10s
      start_period: 2m

  worker:
    <<: *citewell
    command: [python, -m, workers, worker]
    healthcheck: &reaches-broker
      test: [CMD, python, -c, "import os, redis; redis.from_url(os.environ['CITEWELL_BROKER_URL']).ping()"]
      interval: 30s

  beat:
    <<: *citewell
    command: [python, -m, workers, beat]
    healthcheck: *reaches-broker

  vllm:
    profiles: [gpu]
    image: vllm/vllm-openai:v0.32.0
    command:
      - ${VLLM_MODEL:-Qwen/Qwen3-4B}
      - --gpu-memory-utilization=${CITEWELL_VLLM_GPU_SHARE:-0.75}
      - --max-model-len=auto
    environment:
      VLLM_NO_USAGE_STATS: "1"
      HF_TOKEN: ${HF_TOKEN:-}
    volumes:
      - vllm:/root/.cache
    shm_size: 2gb
    deploy:
      resources:
        reservations:
          devices:
            - {driver: nvidia, count: 1, capabilities: [gpu]}
    restart: unless-stopped
    healthcheck:
      test: [CMD, python3, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health')"]
      interval: 10s
      start_period: 30m

volumes:
  postgres:
  home:
  models:
  vllm:

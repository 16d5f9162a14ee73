# Moves Citewell's own models and FAISS to the GPU too. Use it on top of docker-compose.yml.
x-gpu: &gpu
  build:
    args:
      CITEWELL_BUILD: gpu
  deploy:
    resources:
      reservations:
        devices:
          - {driver: nvidia, count: 1, capabilities: [gpu]}

services:
  models: *gpu
  api: *gpu
  worker: *gpu

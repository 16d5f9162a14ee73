FROM python:3.11.13-slim-bookworm

# cpu, or gpu for PyTorch's CUDA build and faiss-gpu. Both bring their CUDA libraries as Python packages.
ARG CITEWELL_BUILD=cpu
ARG CITEWELL_TORCH_INDEX
# Tesseract's languages, as Debian names them.
ARG OCR_PACKAGES="tesseract-ocr-eng"

RUN apt-get update \
    && apt-get install --yes --no-install-recommends tesseract-ocr $OCR_PACKAGES \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home citewell \
    && install --directory --owner citewell --mode 700 /var/lib/citewell /var/cache/citewell

# The libraries first, so that a change of code does not install them again.
WORKDIR /opt/citewell
COPY run requirements.lock requirements-gpu.lock ./
RUN PIP_NO_CACHE_DIR=1 ./run setup
COPY . .
# The user cannot write bytecode here. Some libraries ship files that don't compile, and never import them.
RUN python -m compileall -qq -j 0 . || true

ENV PATH=/opt/citewell/.venv/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    CITEWELL_HOME=/var/lib/citewell \
    CITEWELL_CACHE_DIR=/var/cache/citewell/exports \
    HF_HOME=/var/cache/citewell/huggingface
USER 10001
WORKDIR /var/lib/citewell
EXPOSE 8000
CMD ["python", "-m", "api", "--host", "0.0.0.0", "--port", "8000"]

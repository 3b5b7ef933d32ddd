# An image for Ray nodes. From the top of the checkout:
#   docker build -f clusters/Dockerfile -t distopt .
FROM python:3.12-slim

# KubeRay's health probes may call wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 ray

USER 1000
WORKDIR /home/ray
ENV PATH=/home/ray/env/bin:$PATH RAY_AUTH_MODE=token RAY_USAGE_STATS_ENABLED=0

COPY --chown=ray pyproject.toml README.md clusters/versions.txt source/
COPY --chown=ray distopt source/distopt
RUN python -m venv env && pip install --no-cache-dir -c source/versions.txt ./source

CMD ["distopt", "--help"]

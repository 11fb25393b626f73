# Build from the repository's root: docker build -f docker/Dockerfile .
FROM python:3.14-slim-bookworm
# LightGBM needs OpenMP.
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 && rm -rf /var/lib/apt/lists/*
RUN --mount=target=/source,rw pip install --no-cache-dir /source
COPY --chmod=755 docker/schedule.sh /usr/local/bin/wardgraph-schedule
RUN useradd --uid 1000 --create-home wardgraph && install -d -o wardgraph -m 700 /project /home/wardgraph/.cache
USER wardgraph
WORKDIR /project
ENTRYPOINT ["wardgraph"]

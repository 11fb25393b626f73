name: wardgraph

services:
  # Neo4j's image splits its password at a slash, and would fail and restart for ever.
  password-check:
    image: neo4j:5.26-community
    network_mode: none
    environment:
      PASSWORD: ${NEO4J_PASSWORD}
    entrypoint:
      - sh
      - -c
      - 'case "$$PASSWORD" in */*) ;; ????????*) exit;; esac; echo "NEO4J_PASSWORD needs 8 characters or more, and no slash"; exit 2'

  neo4j:
    image: neo4j:5.26-community
    restart: unless-stopped
    depends_on:
      password-check:
        condition: service_completed_successfully
    environment:
      NEO4J_AUTH: neo4j/${NEO4J_PASSWORD:?choose a password of 8 characters or more, with no slash}
      NEO4J_dbms_usage__report_enabled: "false"
      NEO4J_client_allow__telemetry: "false"
      NEO4J_server_http_enabled: "false"
      NEO4J_server_memory_heap_max__size: 2g
      NEO4J_server_memory_pagecache_size: 2g
    ports:
      - 127.0.0.1:7687:7687
    volumes:
      - graph:/data
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/7687"]
      interval: 5s
      retries: 60

  wardgraph:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    restart: unless-stopped
    init: true
    entrypoint: wardgraph-schedule
    environment:
      NEO4J_PASSWORD: ${NEO4J_PASSWORD}
      RUN_EVERY: ${RUN_EVERY:-86400}
    depends_on:
      neo4j:
        condition: service_healthy
    volumes:
      - project:/project
      - downloads:/home/wardgraph/.cache
      - ./wardgraph.toml:/project/wardgraph.toml:ro
      - ${SOURCES:?name the folder that holds kg/ and data/}:/sources:ro

volumes:
  graph:
  project:
  downloads:

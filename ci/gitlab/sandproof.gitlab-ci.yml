# Include this file, or copy the job. The image is that of ci/kubernetes/Containerfile, with your
# sandbox added. The runner must be privileged, for namespaces and cgroups: see docs/schedule.md.
sandproof:
  stage: test
  image:
    name: $SANDPROOF_IMAGE
    entrypoint: [""]
  variables:
    SANDPROOF_BACKEND: sandbox/backend.toml
    SANDPROOF_GATE: sandbox/gate.toml
  script:
    - >-
      sandproof-in-cgroup
      sandproof run --backend "$SANDPROOF_BACKEND" --gate "$SANDPROOF_GATE" --out sandproof-out
  timeout: 30m
  interruptible: true
  artifacts:
    when: always
    expose_as: sandbox readiness
    paths:
      - sandproof-out/report.html
      - sandproof-out/results.json
    reports:
      junit: sandproof-out/junit.xml
      metrics: sandproof-out/metrics.prom

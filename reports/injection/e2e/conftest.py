from reports.e2e.conftest import chromium, render, sample, show  # noqa: F401

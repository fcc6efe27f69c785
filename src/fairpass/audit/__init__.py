"""Audits a benchmark against the Agentic Benchmark Checklist."""

"""Real Kubernetes and a strict stand-in for Slack, for the tests, the benchmarks and `make try`."""

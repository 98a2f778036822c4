"""What the benchmarks share: workloads, the databases, the check of answers, and reports."""

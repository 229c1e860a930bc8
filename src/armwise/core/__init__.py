"""What every package shares: errors, array types and checks, threads, limits, outcomes and observations."""

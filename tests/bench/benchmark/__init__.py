"""outboxd and Graphile Worker, side by side. docs/performance.md describes the method."""

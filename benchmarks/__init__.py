"""The commands behind every figure in the manual. Run one as `python -m benchmarks.NAME`."""

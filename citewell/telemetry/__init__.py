"""What a running Citewell says about itself: logs, traces and metrics."""

"""The node that publishes summaries."""

"""From a fish's dimensions to its weight."""

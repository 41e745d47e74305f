"""The default appearance model: a background that teaches itself and keeps adapting."""

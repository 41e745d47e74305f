"""Shared types, settings, the plugin registry and errors."""

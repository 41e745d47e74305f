"""Runs a sizing pipeline into the store: on recordings, and live."""

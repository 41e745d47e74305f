"""Mistakes that a user can put right. Each message is one line with the cause and the remedy."""


class FishgaugeError(Exception):
    """Shown to the user without a traceback."""


class SettingsError(FishgaugeError):
    """A setting is unknown, out of range or does not fit the footage."""


class SourceError(FishgaugeError):
    """An input cannot be read, or not to its end."""


class StoreError(FishgaugeError):
    """Results cannot be read or written."""


class PluginError(FishgaugeError):
    """A named plugin is missing or fails to load."""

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


class CalibrationError(FishgaugeError):
    """A calibration cannot be made, read or trusted, or does not fit the footage."""


class TableError(FishgaugeError):
    """A table that the user gave cannot be read beyond doubt."""


class ModelError(FishgaugeError):
    """A shape model, a mass model or a detector cannot be made or read."""

"""Failures that a user can act on. The command prints each as one line, with no traceback."""


class MeterwatchError(Exception):
    """The base of every expected failure. Its text names the cause and the remedy."""


class InputError(MeterwatchError):
    """A file, frame or model folder cannot be used as it is."""


class SettingsError(MeterwatchError):
    """A setting is invalid, or stored state cannot follow it."""


class ServiceError(MeterwatchError):
    """Kafka or Redis is unreachable, or refused a request."""

"""The engine. Follow a reading through `validation`, `window`, `rounds`, `judging`, `wording`."""

from streams.engine.engine import Engine, Result
from streams.engine.fleet import Fleet
from streams.engine.survey import Survey, survey

__all__ = ["Engine", "Fleet", "Result", "Survey", "survey"]

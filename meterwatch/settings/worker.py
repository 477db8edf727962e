"""How a worker keeps its state and reports on itself."""

from pydantic import BaseModel


class WorkerSettings(BaseModel):
    pass

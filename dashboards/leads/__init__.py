"""The visit list: every meter graded, ranked by probability times energy at stake, then cut."""

from dashboards.leads.ranking import Ranking, rank
from dashboards.leads.visits import choose_visits

__all__ = ["Ranking", "choose_visits", "rank"]

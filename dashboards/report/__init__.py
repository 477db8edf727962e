"""One HTML file that works offline: the lead table, and the evidence for each leading meter."""

from dashboards.report.contents import report_page
from dashboards.report.sources import open_source, scan_with_report, title_of

__all__ = ["open_source", "report_page", "scan_with_report", "title_of"]

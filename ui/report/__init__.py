"""HTML pages that need no network: the reports of a run and of a comparison, and the charts of a measurement."""

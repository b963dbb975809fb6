"""From a request to a report: the order of the gates, the checks that need no data, and the plane's job."""

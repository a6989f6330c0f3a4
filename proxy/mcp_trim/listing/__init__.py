"""One tool list in, one out: filtered, trimmed, described, cached and counted."""

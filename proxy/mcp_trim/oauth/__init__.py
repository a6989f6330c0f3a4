"""The proxy as an OAuth client. Each module is imported only when its turn comes."""

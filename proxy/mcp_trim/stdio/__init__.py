"""The stdio side: a child process, and the relay between it and the client."""

"""The HTTP side: who may ask, how an upstream is reached, and the relay between them."""

"""`doctor`: finds out why a client would not get its tools, and says how to mend that."""

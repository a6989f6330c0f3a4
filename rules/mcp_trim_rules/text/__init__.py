"""Reads descriptions: words, sentences, docstrings, and claims about a schema. It knows no tool."""

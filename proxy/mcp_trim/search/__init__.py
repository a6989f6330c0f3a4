"""The index behind `find_tools`."""

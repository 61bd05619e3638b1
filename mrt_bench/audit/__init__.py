"""Checks of a data set, and measures of its shortcuts. It only reads the store."""

"""Data sets that the tests share. Copy one before changing it."""

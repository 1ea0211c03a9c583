"""The checks of scripts/check-readers.py."""

"""The checks of scripts/ci/check-readers.py."""

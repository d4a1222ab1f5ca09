"""Keeping what libraries log, warn of and raise from getting out through any door: they quote their input."""

"""Asking an OpenAI-compatible server: within its window, at most once, and with no text in any error."""

"""Bytes to text and structure."""

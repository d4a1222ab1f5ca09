"""Specifications and other technical text, read by their structure and with no model."""

"""Specifications and other technical text, read by their structure and with no model.

Terms, sections and references go by layout, and need no English. Requirements do. A term that only another file defines
is found only if it is an abbreviation, an identifier or a recurring compound.
"""

"""A reader for each format. One raises ValueError, TypeError, LookupError or AttributeError on a malformed record."""

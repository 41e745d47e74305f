"""A ladder's estimators, and its chapter of the report."""

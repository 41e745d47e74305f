"""results.db, the record. All SQL lives here."""

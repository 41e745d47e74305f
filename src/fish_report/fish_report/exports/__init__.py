"""The reviewed results, in other tools' formats."""

"""Count fish passing a fish-ladder window."""

"""One module a command. Each imports heavy libraries only when its command runs."""

"""The point distribution model: what it holds, how it is trained, and its file."""

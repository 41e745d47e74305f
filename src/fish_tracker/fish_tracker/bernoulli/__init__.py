"""The default tracker: particles and a probability of existing for each fish."""

"""The review page: a person checks the machine's answers, clip by clip."""

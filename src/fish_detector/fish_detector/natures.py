"""What something that moves at a window may be, in the order in which the inspector gives its chances."""

NATURES = ("fish", "debris", "animal", "snake")  # debris covers weed, shadow and glare too
FISH, DEBRIS, ANIMAL, SNAKE = range(len(NATURES))

"""The method of Tillett, McFarlane and Lines (2000), as published: the baseline."""

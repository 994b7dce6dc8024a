"""A card whose cuts and points are chosen together."""

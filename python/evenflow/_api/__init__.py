"""The names that each family exports at the top level."""

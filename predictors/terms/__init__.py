"""The network that judges which terms belong to a category."""

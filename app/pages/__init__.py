"""Pages that load nothing from elsewhere."""

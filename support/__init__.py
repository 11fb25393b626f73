"""What any program needs: errors, private files, progress, settings, digests, tables and parallel work."""

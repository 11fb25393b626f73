"""From text to concepts: layout, extraction, status, linking, and what a phrase means."""

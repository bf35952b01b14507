"""What the steps of a build share, and how any compile is traced, cached and reused."""

"""Sources that a manifest downloads: their pins, the user's store of them, and the downloads themselves."""

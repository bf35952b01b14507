"""The verbs: configure and its record, running Ninja, test and install."""

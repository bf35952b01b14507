"""What Ninja runs: the check before a build, the build's helper process, and each kind of step."""

"""A focused build compiles only some instantiations of a kernel template."""

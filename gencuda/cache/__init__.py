"""The cache of compiles and stages that all of a user's builds share. It knows nothing of compilers."""

"""A client of the Remote Execution API, which runs actions on a farm. It knows nothing of compilers."""

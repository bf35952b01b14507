targets:
  # Both modules, linked ahead of time.
  collatz:
    type: fatbin
    sources: [device/*.cu]
    ptx: none

  # Each module by itself, for the driver to link at run time.
  $(module):
    type: ptx
    matrix: {module: [walk, step]}
    sources: [device/$(module).cu]
    arches: [75]
    rdc: true

  linked_ahead:
    sources: [host/linked_ahead.cpp]
    embed: [collatz]
    libs: [cuda::driver]
    test: {gpu: true}

  linked_at_run_time:
    sources: [host/linked_at_run_time.cpp]
    embed: [walk, step]
    libs: [cuda::driver]
    test: {gpu: true}

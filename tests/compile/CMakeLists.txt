nnp_pytest(compile CC=${CMAKE_C_COMPILER} PYTEST_ADDOPTS=--ignore=${CMAKE_CURRENT_SOURCE_DIR}/test_source.py)
nnp_pytest(compile.source CC=${CMAKE_C_COMPILER} PYTEST_ADDOPTS=--ignore=${CMAKE_CURRENT_SOURCE_DIR}/test_compile.py
  NODE=${hosts}/bin/node)

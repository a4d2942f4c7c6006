find_package(Python3 REQUIRED COMPONENTS Interpreter)

# One test for each topic's folder, and one each for the lessons and the manual.
file(GLOB entries CONFIGURE_DEPENDS LIST_DIRECTORIES true *)
set(run ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/run.py --nnp $<TARGET_FILE:nnp>)
foreach(entry IN LISTS entries)
  cmake_path(GET entry FILENAME topic)
  if(IS_DIRECTORY ${entry} AND NOT topic MATCHES "^_")
    add_test(NAME language.${topic} COMMAND ${run} ${entry})
  endif()
endforeach()
add_test(NAME lessons COMMAND ${run} ${PROJECT_SOURCE_DIR}/examples)
add_test(NAME manual COMMAND ${run} ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs)

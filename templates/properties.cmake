# Included by the project that is being imported. At its end, writes down what CMake's File API leaves out.
# Values stay as written, since evaluating some generator expressions outside a target is an error.

function(gencuda_write_down folder)
  string(ASCII 31 gap)
  string(ASCII 30 end)
  get_property(targets DIRECTORY "${folder}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target IN LISTS targets)
    foreach(name TYPE VERSION SOVERSION EXPORT_NAME INSTALL_RPATH LINK_LIBRARIES INTERFACE_LINK_LIBRARIES INTERFACE_INCLUDE_DIRECTORIES
                 INTERFACE_COMPILE_DEFINITIONS INTERFACE_COMPILE_OPTIONS INTERFACE_COMPILE_FEATURES)
      get_property(value TARGET "${target}" PROPERTY ${name})
      file(APPEND "${CMAKE_BINARY_DIR}/CMakeFiles/gencuda-properties" "${target}${gap}${name}${gap}${value}${end}")
    endforeach()
  endforeach()
  get_property(below DIRECTORY "${folder}" PROPERTY SUBDIRECTORIES)
  foreach(subfolder IN LISTS below)
    gencuda_write_down("${subfolder}")
  endforeach()
endfunction()

# The trace does not show what a command puts into a variable, but it shows this function's arguments.
function(gencuda_saw name access value)
  set(_gencuda_watched "${access}" "${name}" "${value}")
endfunction()
foreach(name $ENV{GENCUDA_WATCHED})
  variable_watch(${name} gencuda_saw)
endforeach()

cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL gencuda_write_down "${CMAKE_SOURCE_DIR}")

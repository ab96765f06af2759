# find_package(papikit) defines papikit::papikit and papikit::papikit_static, for C and C++. Where
# Fortran is enabled, it also defines papikit::fortran.

include("${CMAKE_CURRENT_LIST_DIR}/papikit-targets.cmake")

# A .mod file suits only the compiler that wrote it, so the caller's project compiles the module,
# once, however many of its targets and folders use it.
function(papikit_add_fortran_module)
  get_target_property(headers papikit::papikit INTERFACE_INCLUDE_DIRECTORIES)
  set(modules "${CMAKE_CURRENT_BINARY_DIR}/papikit-modules")
  file(MAKE_DIRECTORY "${modules}")
  add_library(papikit_fortran STATIC EXCLUDE_FROM_ALL "${headers}/papikit.f90")
  set_target_properties(papikit_fortran PROPERTIES
    Fortran_FORMAT FREE Fortran_MODULE_DIRECTORY "${modules}" POSITION_INDEPENDENT_CODE ON)
  target_include_directories(papikit_fortran INTERFACE "${modules}")
  target_link_libraries(papikit_fortran PUBLIC papikit::papikit)

  # Imported, and no alias, so that the caller can export targets that link to it.
  add_library(papikit::fortran INTERFACE IMPORTED GLOBAL)
  target_link_libraries(papikit::fortran INTERFACE papikit_fortran)
endfunction()

if(CMAKE_Fortran_COMPILER_LOADED AND NOT TARGET papikit::fortran)
  papikit_add_fortran_module()
endif()

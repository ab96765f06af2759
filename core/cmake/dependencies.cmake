# Finds libpapi and jansson, and defines the target papikit_dependencies.
# Both are looked for under PAPI_DIR, then through pkg-config, then on the system's paths.

find_package(PkgConfig QUIET)
set(papikit_needed_libraries)
set(papikit_private_flags "")
add_library(papikit_dependencies INTERFACE)

function(papikit_require name packages)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name}_pc QUIET ${name})
  endif()
  set(roots ${PAPI_DIR} $ENV{PAPI_DIR})
  find_path(${name}_include ${name}.h HINTS ${roots} ${${name}_pc_INCLUDE_DIRS} PATH_SUFFIXES include)
  # Always shared: everything in a process that uses libpapi must use the same copy.
  find_library(${name}_library lib${name}.so
    HINTS ${roots} ${${name}_pc_LIBRARY_DIRS} PATH_SUFFIXES lib lib64)
  if(NOT ${name}_include OR NOT ${name}_library)
    message(FATAL_ERROR "${name} is missing: install ${packages}, or set PAPI_DIR to its prefix.")
  endif()
  target_include_directories(papikit_dependencies SYSTEM INTERFACE ${${name}_include})
  get_filename_component(folder ${${name}_library} DIRECTORY)
  set(papikit_needed_libraries ${papikit_needed_libraries} ${${name}_library} PARENT_SCOPE)
  set(papikit_private_flags "${papikit_private_flags} -L${folder} -l${name}" PARENT_SCOPE)
endfunction()

papikit_require(papi "libpapi-dev (Debian), papi-devel (Fedora) or papi (conda-forge)")
papikit_require(jansson "libjansson-dev (Debian), jansson-devel (Fedora) or jansson (conda-forge)")
list(APPEND papikit_needed_libraries m dl rt pthread)
target_link_libraries(papikit_dependencies INTERFACE ${papikit_needed_libraries})

set(PAPIKIT_LIBDW "" CACHE STRING "The name by which to load libdw, if it is not the system's")
if(PAPIKIT_LIBDW)
  target_compile_definitions(papikit_dependencies INTERFACE PAPIKIT_LIBDW="${PAPIKIT_LIBDW}")
endif()

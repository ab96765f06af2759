cmake_minimum_required(VERSION 3.18)
file(STRINGS core/include/papikit.h version_line REGEX "^#define PAPIKIT_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(papikit VERSION ${version} LANGUAGES C)

option(PAPIKIT_PYTHON "Build the Python extension too" OFF)
option(PAPIKIT_SIMULATOR "Build the simulator, if valgrind's development files are here" ON)
option(PAPIKIT_INCREMENTAL "Compile the core file by file, for quick rebuilds in a checkout" OFF)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON)
# Before GCC 14 a call of an undeclared function is only a warning, and fails when a module is loaded.
add_compile_options(-Wall -Wextra -Werror=implicit-function-declaration)
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
include(core/cmake/dependencies.cmake)

function(add_core_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_link_libraries(${name} PRIVATE papikit_dependencies)
  target_compile_options(${name} PRIVATE -fno-semantic-interposition -fno-plt)
endfunction()

# The libraries hold `core_for_libraries`. The commands fill results themselves, so
# `core_for_commands` lets them call the internal functions.
if(PAPIKIT_INCREMENTAL)
  include(core/cmake/incremental.cmake)
else()
  add_core_objects(papikit_objects core/papikit.c)
  add_core_objects(papikit_internal_objects core/papikit.c)
  target_compile_definitions(papikit_internal_objects PRIVATE PK_INTERNAL=)
  set(core_for_libraries $<TARGET_OBJECTS:papikit_objects>)
  set(core_for_commands $<TARGET_OBJECTS:papikit_internal_objects>)
endif()

# Never unloaded, since threads and libpapi keep pointers into it. Bound at load, so that the
# loader's work falls in no measurement.
add_library(papikit SHARED ${core_for_libraries})
target_link_libraries(papikit PRIVATE papikit_dependencies)
target_link_options(papikit PRIVATE
  "LINKER:--version-script=${PROJECT_SOURCE_DIR}/core/abi/papikit.map"
  LINKER:-z,nodelete LINKER:-z,now LINKER:-Bsymbolic-functions)
set_target_properties(papikit PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1
  LINK_DEPENDS ${PROJECT_SOURCE_DIR}/core/abi/papikit.map)

add_library(papikit_static STATIC ${core_for_libraries})
target_link_libraries(papikit_static INTERFACE ${papikit_needed_libraries})
set_target_properties(papikit_static PROPERTIES OUTPUT_NAME papikit)

foreach(library papikit papikit_static)
  if(PAPIKIT_INCREMENTAL)
    set_target_properties(${library} PROPERTIES LINKER_LANGUAGE C)
    add_dependencies(${library} papikit_joined)
  endif()
  target_include_directories(${library} INTERFACE
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/core/include>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

add_subdirectory(core/cli)
if(PAPIKIT_SIMULATOR)
  add_subdirectory(core/simulator)
endif()
if(SKBUILD OR PAPIKIT_PYTHON)
  add_subdirectory(bindings/python)
endif()

install(DIRECTORY core/include/ DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS papikit EXPORT papikit)

# -lpapiex finds a linker script that names libpapikit. A wheel could not hold a symbolic link.
function(install_as_papiex suffix library)
  file(GENERATE OUTPUT libpapiex.${suffix} CONTENT "/* GNU ld script */\nINPUT(${library})\n")
  install(FILES ${PROJECT_BINARY_DIR}/libpapiex.${suffix} DESTINATION ${CMAKE_INSTALL_LIBDIR})
endfunction()
install_as_papiex(so $<TARGET_SONAME_FILE_NAME:papikit>)

if(NOT SKBUILD)
  add_subdirectory(bindings/fortran)
  install(TARGETS papikit_static EXPORT papikit)
  install_as_papiex(a $<TARGET_FILE_NAME:papikit_static>)

  set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/papikit)
  install(EXPORT papikit NAMESPACE papikit:: FILE papikit-targets.cmake DESTINATION ${package_folder})
  write_basic_package_version_file(papikit-config-version.cmake COMPATIBILITY AnyNewerVersion)
  install(FILES core/cmake/papikit-config.cmake ${PROJECT_BINARY_DIR}/papikit-config-version.cmake
    DESTINATION ${package_folder})

  # Relative to the file itself, so that `cmake --install --prefix` works.
  file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(core/cmake/papikit.pc.in papikit.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/papikit.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

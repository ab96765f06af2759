# The commands, which carry the core inside them, and the libraries that they preload.

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH bin_to_include ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
add_library(command_objects OBJECT ${sources})
target_link_libraries(command_objects PRIVATE papikit_dependencies)
target_compile_definitions(command_objects PRIVATE _GNU_SOURCE
  BIN_TO_LIB="${bin_to_lib}" BIN_TO_INCLUDE="${bin_to_include}")

foreach(name papikit papiex papiex-config)
  add_executable(${name}_command $<TARGET_OBJECTS:command_objects> ${core_for_commands})
  target_link_libraries(${name}_command PRIVATE papikit_dependencies)
  set_target_properties(${name}_command PROPERTIES OUTPUT_NAME ${name})
  install(TARGETS ${name}_command)
endforeach()

add_library(papikit-preload MODULE ../preload/follow.c)
target_compile_definitions(papikit-preload PRIVATE _GNU_SOURCE)
target_link_libraries(papikit-preload PRIVATE dl pthread)
target_link_options(papikit-preload PRIVATE LINKER:-z,now)

file(GLOB allocation_sources CONFIGURE_DEPENDS ../preload/allocations/*.c)
add_library(papikit-allocations MODULE ${allocation_sources})
set_target_properties(papikit-allocations PROPERTIES C_VISIBILITY_PRESET hidden)
target_compile_definitions(papikit-allocations PRIVATE _GNU_SOURCE)
# Its dlopen must be a tail call, in a debugging build too.
target_compile_options(papikit-allocations PRIVATE -O2 -fno-sanitize=all)
target_link_libraries(papikit-allocations PRIVATE dl pthread)
target_link_options(papikit-allocations PRIVATE LINKER:-z,now)

install(TARGETS papikit-preload papikit-allocations DESTINATION ${CMAKE_INSTALL_LIBDIR}/papikit)

install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs/man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
foreach(name papikit papiex)
  install(FILES papikit.bash RENAME ${name}
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endforeach()

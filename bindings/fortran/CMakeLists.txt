# Joins the modules into the one source file that is installed. No Fortran compiler is needed.

# Each module comes after those that it uses.
set(parts constants text structs records calls errors output results sets regions measuring
  comparisons baselines machine papikit)
list(TRANSFORM parts APPEND .f90)
set(joined ${CMAKE_CURRENT_BINARY_DIR}/papikit.f90)

add_custom_command(
  OUTPUT ${joined}
  COMMAND ${CMAKE_COMMAND} -E cat heading.f90 ${parts} > ${joined}
  DEPENDS heading.f90 ${parts}
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
  VERBATIM)
add_custom_target(papikit_fortran_source ALL DEPENDS ${joined})
install(FILES ${joined} DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

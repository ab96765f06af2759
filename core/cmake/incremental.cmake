# The core, compiled file by file and only once, so that an edit recompiles one file. It is slower
# at run time than the single translation unit, whose hot paths are inlined across files.
#
# The build folder also gets what ./dev links into the other languages in place of core/papikit.c:
#   core.o              with the public functions visible, and the internal ones local
#   embedded.o          the same with the public ones hidden, as under PAPIKIT_EMBEDDED
#   libpapikit_embedded.a   that object as an archive

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS core/papikit.c core/abi/papikit.map)
file(STRINGS core/papikit.c core_files REGEX "^#include ")
list(TRANSFORM core_files REPLACE "#include \"(.*)\"" "core/\\1")
add_core_objects(papikit_files ${core_files})
target_compile_definitions(papikit_files PRIVATE _GNU_SOURCE)

# The linker gives a symbol the narrowest visibility that any object asks for.
file(STRINGS core/abi/papikit.map public_symbols REGEX "^ +papi")
string(REGEX MATCHALL "papi[a-z0-9_]+" public_symbols "${public_symbols}")
list(TRANSFORM public_symbols REPLACE ".+" "__asm__(\".hidden \\0\")@SEMICOLON@")
list(JOIN public_symbols "\n" hiding)
string(REPLACE "@SEMICOLON@" ";" hiding "${hiding}")
file(CONFIGURE OUTPUT hide.c CONTENT "${hiding}\n")
add_library(papikit_hiding OBJECT ${PROJECT_BINARY_DIR}/hide.c)

add_custom_command(
  OUTPUT core.o embedded.o libpapikit_embedded.a
  COMMAND ${CMAKE_LINKER} -r $<TARGET_OBJECTS:papikit_files> -o core.o
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden core.o
  COMMAND ${CMAKE_LINKER} -r core.o $<TARGET_OBJECTS:papikit_hiding> -o embedded.o
  COMMAND ${CMAKE_AR} rcs libpapikit_embedded.a embedded.o
  DEPENDS $<TARGET_OBJECTS:papikit_files> $<TARGET_OBJECTS:papikit_hiding>
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(papikit_joined DEPENDS core.o)
add_dependencies(papikit_joined papikit_files papikit_hiding)

set(core_for_libraries ${PROJECT_BINARY_DIR}/core.o)
set(core_for_commands $<TARGET_OBJECTS:papikit_files>)

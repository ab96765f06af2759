# The Python package, with the core compiled into its extension. pip builds it through
# pyproject.toml; `cmake -DPAPIKIT_PYTHON=ON` installs it, as the component `python`, in
# PAPIKIT_PYTHON_DESTINATION.

find_package(Python 3.9 COMPONENTS Interpreter Development.Module)
if(NOT Python_FOUND)
  message(FATAL_ERROR "Python 3.9 or later and its headers are missing: install python3-dev")
endif()
find_program(SWIG_EXECUTABLE swig)
if(NOT SWIG_EXECUTABLE)
  message(FATAL_ERROR "SWIG is missing: install swig, from your system or from conda-forge")
endif()

set(core ${PROJECT_SOURCE_DIR}/core)
set(swig ${PROJECT_SOURCE_DIR}/swig)
set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/native_wrap.c)

add_custom_command(
  OUTPUT ${wrapper}
  COMMAND ${SWIG_EXECUTABLE} -python -builtin -O -I${core}/include -o ${wrapper} ${swig}/native.i
  DEPENDS ${swig}/native.i ${swig}/typemaps.swg ${swig}/structs.swg ${swig}/core.swg
          ${swig}/classes.swg ${core}/include/papikit.h
  VERBATIM)

set(PAPIKIT_PREBUILT_CORE "" CACHE PATH "A build folder made with PAPIKIT_INCREMENTAL")
if(PAPIKIT_PREBUILT_CORE)
  set(embedded_core ${PAPIKIT_PREBUILT_CORE}/embedded.o)
else()
  set(embedded_core ${core}/papikit.c)
endif()

file(GLOB glue CONFIGURE_DEPENDS native/*.c)
Python_add_library(papikit_python MODULE WITH_SOABI ${wrapper} ${glue} ${embedded_core})
set_target_properties(papikit_python PROPERTIES OUTPUT_NAME _native C_VISIBILITY_PRESET hidden)
target_compile_options(papikit_python PRIVATE -fno-plt)
set_source_files_properties(${wrapper} PROPERTIES
  COMPILE_OPTIONS "-Wno-unused-parameter;-Wno-missing-field-initializers")
target_include_directories(papikit_python PRIVATE ${core}/include native)
# A type table of its own keeps other SWIG modules in the process out of ours.
target_compile_definitions(papikit_python PRIVATE PAPIKIT_EMBEDDED SWIG_TYPE_TABLE=papikit)
target_link_libraries(papikit_python PRIVATE papikit_dependencies)
target_link_options(papikit_python PRIVATE LINKER:-z,nodelete LINKER:-z,now)

if(SKBUILD)
  set(PAPIKIT_PYTHON_DESTINATION ${SKBUILD_PLATLIB_DIR})
elseif(NOT PAPIKIT_PYTHON_DESTINATION)
  set(PAPIKIT_PYTHON_DESTINATION
      lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
endif()
install(TARGETS papikit_python DESTINATION ${PAPIKIT_PYTHON_DESTINATION}/papikit COMPONENT python)
install(DIRECTORY papikit pytest_papikit DESTINATION ${PAPIKIT_PYTHON_DESTINATION} COMPONENT python
        PATTERN __pycache__ EXCLUDE)

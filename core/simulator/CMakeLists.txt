# The simulator: a valgrind tool, with what it needs to run where valgrind is not installed.
# Without valgrind's development files it is left out, and `--simulate` says what to install.

if(PKG_CONFIG_FOUND)
  foreach(root ${PAPI_DIR} $ENV{PAPI_DIR} ${VALGRIND_DIR} $ENV{VALGRIND_DIR})
    set(ENV{PKG_CONFIG_PATH} "${root}/lib/pkgconfig:$ENV{PKG_CONFIG_PATH}")
  endforeach()
  pkg_check_modules(valgrind QUIET valgrind>=3.19)
endif()
if(valgrind_FOUND)
  foreach(name arch libdir includedir valt_load_address)
    pkg_get_variable(tool_${name} valgrind ${name})
  endforeach()
  set(platform ${tool_arch}-linux)
  set(archives ${tool_libdir}/valgrind/libcoregrind-${platform}.a
    ${tool_libdir}/valgrind/libvex-${platform}.a)
  file(GLOB found_archives ${archives})
  list(LENGTH found_archives archive_count)
endif()
if(NOT archive_count EQUAL 2 OR NOT EXISTS ${tool_includedir}/libvex.h)
  message(WARNING "Building without --simulate, which needs pkg-config, and valgrind 3.19 or later "
    "with its development files: valgrind (Debian, conda-forge) or valgrind-tools-devel (Fedora).")
  return()
endif()

# A tool has no C library and a fixed address, so flags that were meant for ordinary programs, such
# as sanitizers and hardening, would break it.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
foreach(flags C_FLAGS C_FLAGS_${build_type} EXE_LINKER_FLAGS EXE_LINKER_FLAGS_${build_type})
  set(CMAKE_${flags} "")
endforeach()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/decode_[a-z0-9]+\\.c$")
add_executable(papikit-simulator ${sources} decode_${tool_arch}.c)
# The models call each other at every branch and miss, so they are compiled as one.
file(GLOB models CONFIGURE_DEPENDS models/*.c)
set_source_files_properties(${models} PROPERTIES UNITY_GROUP models)
set_target_properties(papikit-simulator PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP
  POSITION_INDEPENDENT_CODE OFF INTERPROCEDURAL_OPTIMIZATION OFF SKIP_BUILD_RPATH ON INSTALL_RPATH ""
  INSTALL_RPATH_USE_LINK_PATH OFF)
target_include_directories(papikit-simulator SYSTEM PRIVATE ${tool_includedir})
target_compile_definitions(papikit-simulator PRIVATE VGA_${tool_arch}=1 VGO_linux=1
  VGP_${tool_arch}_linux=1 VGPV_${tool_arch}_linux_vanilla=1)
target_compile_options(papikit-simulator PRIVATE -O3 -fno-stack-protector -fno-builtin -fno-pie
  -fno-strict-aliasing -fno-tree-slp-vectorize
  -Wno-unused-parameter -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=
  $<$<STREQUAL:${tool_arch},arm64>:-mno-outline-atomics>)
target_link_options(papikit-simulator PRIVATE -static -no-pie -nodefaultlibs -nostartfiles
  LINKER:-u,_start LINKER:-Ttext-segment=${tool_valt_load_address} LINKER:--build-id=none
  LINKER:--strip-debug)
string(TOUPPER ${tool_arch} ARCH)
set(wrapped_on_amd64 LibVEX_Translate emit_AMD64Instr amd64g_dirtyhelper_CPUID_avx2
  amd64g_create_mxcsr amd64g_check_ldmxcsr amd64g_dirtyhelper_FLDENV h_generic_calc_MAddF32
  h_generic_calc_MAddF64)
foreach(name vgPlain_di_notify_mmap vgPlain_pre_exec_check vgPlain_should_we_trace_this_child
    vgPlain_getenv vgPlain_split_up_argv vgPlain_exit_now vgPlain_gdbserver_report_signal
    vgPlain_acquire_BigLock vgPlain_release_BigLock vgModuleLocal_get_linux_syscall_entry
    vgPlain_getrlimit vgPlain_am_get_advisory vgPlain_redir_do_lookup do_iropt_BB sanityCheckIRSB
    ${ARCH}Instr_XDirect ${wrapped_on_${tool_arch}})
  target_link_options(papikit-simulator PRIVATE LINKER:--wrap=${name})
endforeach()
file(GLOB gcc_support ${tool_libdir}/valgrind/libgcc-sup-${platform}.a)
target_link_libraries(papikit-simulator PRIVATE ${archives} gcc ${gcc_support})

set(destination ${CMAKE_INSTALL_LIBDIR}/papikit/simulator)
install(TARGETS papikit-simulator DESTINATION ${destination})
install(FILES NOTICE DESTINATION ${destination})

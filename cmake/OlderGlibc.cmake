# Lets the tools and libsparseditto run on glibc 2.28, although they are linked
# against a later one. If test/Library/symbol-versions.test names a function, add
# it below if it has only moved to libc, and else to tools/OlderGlibc.cpp.

add_library(SparseDittoOlderGlibc INTERFACE)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

add_library(SparseDittoGlibcShims OBJECT ${PROJECT_SOURCE_DIR}/tools/OlderGlibc.cpp)
target_link_libraries(SparseDittoOlderGlibc INTERFACE
  $<TARGET_OBJECTS:SparseDittoGlibcShims>)

# sparseditto_glibc_stub(soname [GLIBC_<version> function...]...)
# Since 2.34, libc has the functions of libpthread and libdl, with a new version.
# The linker finds them in this stub first, and so records their older library
# and version, which every later glibc honours too. The stub is never loaded.
function(sparseditto_glibc_stub soname)
  foreach(word ${ARGN})
    if(word MATCHES "^GLIBC_")
      set(version ${word})
      string(APPEND versions "${version} {};\n")
    else()
      string(APPEND code "void ${word}(void) {}\n"
        "__asm__(\".symver ${word}, ${word}@@@${version}\");\n")
    endif()
  endforeach()
  string(MAKE_C_IDENTIFIER "stub_${soname}" target)
  set(stub ${PROJECT_BINARY_DIR}/stubs/${target})
  file(GENERATE OUTPUT ${stub}.c CONTENT "${code}")
  file(GENERATE OUTPUT ${stub}.map CONTENT "${versions}")
  add_custom_command(OUTPUT ${stub}.so
    COMMAND ${CMAKE_C_COMPILER} -shared -nostdlib -fuse-ld=lld ${stub}.c -o ${stub}.so
      -Wl,-soname,${soname},--version-script=${stub}.map
    DEPENDS ${stub}.c ${stub}.map COMMENT "Generating a stub of ${soname}")
  add_custom_target(${target} DEPENDS ${stub}.so)
  add_dependencies(SparseDittoOlderGlibc ${target})
  # As a library, it would put its folder on the run path.
  target_link_options(SparseDittoOlderGlibc INTERFACE ${stub}.so)
  set_property(TARGET SparseDittoOlderGlibc APPEND PROPERTY
    INTERFACE_LINK_DEPENDS ${stub}.so)
endfunction()

sparseditto_glibc_stub(libdl.so.2
  GLIBC_2.2.5 dladdr dlclose dlerror dlopen dlsym
  GLIBC_2.3.3 dlinfo)
sparseditto_glibc_stub(libpthread.so.0
  GLIBC_2.2.5 pthread_attr_setstacksize pthread_create pthread_detach
    pthread_getspecific pthread_join pthread_key_create pthread_key_delete
    pthread_mutex_timedlock pthread_mutex_trylock pthread_once pthread_rwlock_rdlock
    pthread_rwlock_unlock pthread_rwlock_wrlock pthread_setspecific pthread_sigmask
  GLIBC_2.12 pthread_getname_np pthread_setname_np)

# Nothing installed here holds the prefix, so the tree can be moved.
include(CMakePackageConfigHelpers)

function(taushim_ship_library library short_name flags description)
  set_target_properties(${library} PROPERTIES EXPORT_NAME ${short_name})
  configure_file(library.pc.in ${library}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${library}.pc DESTINATION lib/pkgconfig)
endfunction()
taushim_ship_library(taushim-api api -DPROFILING_ON "TAU's timer and event API and TAUg, measured when taushim is preloaded")
taushim_ship_library(taushim-ttf ttf "" "The Ttf API, which reads and writes TAU traces")

install(EXPORT taushim NAMESPACE taushim:: FILE taushim-targets.cmake DESTINATION lib/cmake/taushim)
write_basic_package_version_file(taushim-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES taushim-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/taushim-config-version.cmake DESTINATION lib/cmake/taushim)

configure_file(taushim.1.in taushim.1 @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/taushim.1 DESTINATION share/man/man1)
configure_file(taushim.modulefile.in taushim.modulefile @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/taushim.modulefile DESTINATION share/modulefiles/taushim
        RENAME ${PROJECT_VERSION})
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md DESTINATION share/doc/taushim)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs DESTINATION share/doc/taushim)

set(CPACK_GENERATOR TGZ DEB)
set(CPACK_PACKAGE_FILE_NAME taushim-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR}/packages)
set(CPACK_PACKAGE_CONTACT taushim)
set(CPACK_PACKAGE_VENDOR taushim)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "MPI profiler and tracer that needs no recompilation")
set(CPACK_PACKAGE_DESCRIPTION "Preloaded into an Open MPI or MPICH job, it tells where the time goes, down to the
calling line, and writes profiles and traces that TAU's tools open.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A rank loads libunwind with dlopen, so dpkg-shlibdeps cannot see it.
set(CPACK_DEBIAN_PACKAGE_DEPENDS libunwind8)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "openmpi-bin | mpich")
set(CPACK_SOURCE_GENERATOR "")
include(CPack)

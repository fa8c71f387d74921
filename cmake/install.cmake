# The folders are fixed, not GNUInstallDirs': the library, the command and the simulator find each other by them.
if(ZELEAK_PORTABLE)
  set(bundling RUNTIME_DEPENDENCY_SET bundled)
endif()
install(TARGETS zeleak zeleak_command EXPORT zeleakTargets ${bundling} RUNTIME DESTINATION bin)
install(TARGETS zeleak_preload LIBRARY DESTINATION lib)
install(TARGETS zeleak_sim zeleak_system_calls LIBRARY DESTINATION lib/zeleak)
install(DIRECTORY include/zeleak DESTINATION include)
install(FILES schema/report.schema.json share/zeleak/default.supp DESTINATION share/zeleak)
install(FILES "${PROJECT_BINARY_DIR}/tools/zeleak.1" DESTINATION share/man/man1)
install(FILES tools/manual/completion.bash DESTINATION share/bash-completion/completions RENAME zeleak)
install(FILES LICENSE DESTINATION share/doc/zeleak RENAME copyright)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/zeleak)
install(DIRECTORY docs DESTINATION share/doc/zeleak)

if(ZELEAK_LOADER)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/lib/zeleak/loader" DESTINATION lib/zeleak)
  install(FILES "${ZELEAK_LOADER}/copyright" DESTINATION share/doc/zeleak/licences/level-zero)
endif()
if(SKBUILD)
  install(FILES python/zeleak.pth DESTINATION "${SKBUILD_PLATLIB_DIR}")
endif()

include(CMakePackageConfigHelpers)
write_basic_package_version_file("${PROJECT_BINARY_DIR}/zeleakConfigVersion.cmake" COMPATIBILITY AnyNewerVersion)
install(EXPORT zeleakTargets NAMESPACE zeleak:: DESTINATION lib/cmake/zeleak)
install(FILES cmake/zeleakConfig.cmake cmake/zeleakAddTest.cmake "${PROJECT_BINARY_DIR}/zeleakConfigVersion.cmake"
        DESTINATION lib/cmake/zeleak)

if(ZELEAK_PORTABLE)
  # libdw, and what it needs but glibc, go into a folder that only the command searches.
  set_target_properties(zeleak_command PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/zeleak")
  install(RUNTIME_DEPENDENCY_SET bundled PRE_EXCLUDE_REGEXES "^(ld-linux-x86-64|lib(c|m|dl|rt|pthread))\\.so"
          LIBRARY DESTINATION lib/zeleak)
  install(DIRECTORY "${PROJECT_BINARY_DIR}/licences" DESTINATION share/doc/zeleak)
endif()

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The zeleak authors")
set(CPACK_PACKAGE_DESCRIPTION "Preloaded into a program, it names the line behind each leak, memory error and missing
wait of a program for Intel GPUs. It gates CI, and with its simulated GPU it needs no hardware.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# A run on a real driver takes the system's loader, unless the program brings its own.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libze1)
include(CPack)

# What `cmake --install` installs, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

add_custom_command(OUTPUT outboxd.1
  COMMAND ${PROJECT_SOURCE_DIR}/packaging/make-manual $<TARGET_FILE:outboxd> ${PROJECT_VERSION} outboxd.1
  DEPENDS outboxd packaging/make-manual packaging/outboxd.1.in VERBATIM)
add_custom_target(manual ALL DEPENDS outboxd.1)

install(TARGETS outboxd)
install(FILES systemd/outboxd.service systemd/outboxd@.service DESTINATION lib/systemd/system)
install(FILES ${PROJECT_BINARY_DIR}/outboxd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES packaging/outboxd.bash RENAME outboxd
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES packaging/outboxd.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/outboxd)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(DIRECTORY docs/ TYPE DOC)
install(DIRECTORY config/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "the outboxd authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "transactional outbox relay for PostgreSQL")
set(CPACK_PACKAGE_DESCRIPTION
    "An application enqueues a call in the same transaction as its own rows.\nIf that commits, outboxd makes the call, and retries it with one key.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ
    GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "adduser, ca-certificates, procps")
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
file(GLOB CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA packaging/debian/*)
include(CPack)

# Manual pages, shell completion, and the packages that `cpack` makes.

foreach(program sandproof sandcell)
  add_custom_command(OUTPUT ${program}.1
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:${program}> -DVERSION=${PROJECT_VERSION}
            -DOUTPUT=${program}.1 -P ${CMAKE_CURRENT_SOURCE_DIR}/manual_page.cmake
    DEPENDS ${program} manual_page.cmake)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${program}.1 DESTINATION share/man/man1)
  install(FILES completion.bash DESTINATION share/bash-completion/completions RENAME ${program})
endforeach()
add_custom_target(manual_pages ALL DEPENDS sandproof.1 sandcell.1)
# These answer some of sandcell's --help.
add_dependencies(manual_pages sandcell-artifacts sandcell-audit sandcell-gateway sandcell-proxy)

add_executable(starter starter.cpp)
target_link_options(starter PRIVATE -static-pie -s)
add_dependencies(product manual_pages starter)

install(FILES completion.zsh DESTINATION share/zsh/vendor-completions RENAME _sandproof)
install(FILES ../README.md ../LICENSE DESTINATION share/doc/sandproof)
install(DIRECTORY ../docs DESTINATION share/doc/sandproof)
install(DIRECTORY ../ci/github ../ci/gitlab ../ci/kubernetes ../ci/systemd
        DESTINATION share/doc/sandproof/ci USE_SOURCE_PERMISSIONS)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "tests whether a sandbox for AI agents holds")
set(CPACK_PACKAGE_DESCRIPTION
    "Drives a sandbox through checks against harmless decoys, and writes\nreadiness reports. Includes sandcell, a reference sandbox.")
set(CPACK_PACKAGE_CONTACT "sandproof maintainers" CACHE STRING "The packages' maintainer")
set(CPACK_PACKAGE_FILE_NAME sandproof-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/bundle.cmake)
set(CPACK_STARTER ${CMAKE_CURRENT_BINARY_DIR}/starter)
set(CPACK_STRIP_FILES ON)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates)
# The must-work checks use these.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, git, libc6-dev, python3")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bubblewrap, chromium")
include(CPack)

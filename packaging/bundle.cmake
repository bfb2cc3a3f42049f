# CPack runs this on the installed files, before it packs them.
if(CPACK_GENERATOR STREQUAL TGZ)
  execute_process(
    COMMAND ${CMAKE_CURRENT_LIST_DIR}/bundle ${CPACK_TEMPORARY_INSTALL_DIRECTORY} ${CPACK_STARTER}
    COMMAND_ERROR_IS_FATAL ANY)
endif()

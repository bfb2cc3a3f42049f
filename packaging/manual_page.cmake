# cmake -DPROGRAM=... -DVERSION=... -DOUTPUT=... -P manual_page.cmake
# Makes a manual page from a program's own help, so that the two cannot differ.
cmake_minimum_required(VERSION 3.22)

get_filename_component(name ${PROGRAM} NAME)

function(help_of words result)
  execute_process(COMMAND ${PROGRAM} ${words} --help OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

function(append_as_written heading text)
  string(STRIP "${text}" text)
  string(REPLACE "\\" "\\e" text "\n${text}")
  string(REPLACE "-" "\\-" text "${text}")
  string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
  file(APPEND ${OUTPUT} "${heading}\n.nf${text}\n.fi\n")
endfunction()

# A help text lists each command as an indented word.
function(append_commands words help)
  string(REGEX MATCHALL "\n  [a-z]+  " commands "${help}")
  foreach(command ${commands})
    string(STRIP ${command} command)
    set(inner ${words} ${command})
    help_of("${inner}" own)
    list(JOIN inner " " title)
    append_as_written(".SS ${name} ${title}" "${own}")
    if(own MATCHES "\n(Subcommands|SUBCOMMANDS):")
      append_commands("${inner}" "${own}")
    endif()
  endforeach()
endfunction()

if(name STREQUAL sandproof)
  set(purpose "test whether a sandbox for AI agents holds")
  set(other sandcell)
else()
  set(purpose "run a command in a sandbox")
  set(other sandproof)
endif()
string(TOUPPER ${name} capitals)
file(WRITE ${OUTPUT}
     ".TH ${capitals} 1 \"\" \"sandproof ${VERSION}\"\n.SH NAME\n${name} \\- ${purpose}\n")
help_of("" help)
append_as_written(".SH DESCRIPTION" "${help}")
file(APPEND ${OUTPUT} ".SH COMMANDS\n")
append_commands("" "${help}")
file(APPEND ${OUTPUT}
     ".SH SEE ALSO\n.BR ${other} (1).\nThe manual is in share/doc/sandproof, beside bin.\n")

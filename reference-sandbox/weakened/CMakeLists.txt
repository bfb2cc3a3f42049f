sandproof_program(sandcell-weakened
  SOURCES flaws.cpp isolation_flaws.cpp lifecycle_flaws.cpp main.cpp service_flaws.cpp
  USES cell cell_adapter cell_syscalls)

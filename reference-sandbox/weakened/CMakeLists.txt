sandproof_program(sandcell-weakened WEAKENED
  SOURCES flawed_steps.cpp flaws.cpp isolation_flaws.cpp lifecycle_flaws.cpp main.cpp service_flaws.cpp
          survivors.cpp
  USES cell_launcher cell_adapter cell_syscalls)

sandproof_program(sandcell-weakened SOURCES flaws.cpp main.cpp USES cell cell_syscalls)

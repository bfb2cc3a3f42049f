sandproof_library(cell_launcher SOURCES launch.cpp USES cell_workspace)

sandproof_program(sandcell STATIC SOURCES main.cpp USES cell_launcher)

# The shim, the wrappers and the core each have a part that is generated from the table of calls.
set(wrappers ${PROJECT_SOURCE_DIR}/wrappers)
set(generated_wrappers ${TAUSHIM_GENERATED_DIR}/wrappers.cpp)
add_custom_command(
  OUTPUT ${generated_wrappers} ${TAUSHIM_GENERATED_DIR}/entries.inc ${TAUSHIM_GENERATED_DIR}/entry_counts.h
         ${TAUSHIM_GENERATED_DIR}/call_kinds.inc
  COMMAND Python3::Interpreter ${wrappers}/generate.py ${wrappers}/calls.table
          ${TAUSHIM_GENERATED_DIR}
  DEPENDS ${wrappers}/generate.py ${wrappers}/calls.table)
add_custom_target(taushim_generated DEPENDS ${generated_wrappers})

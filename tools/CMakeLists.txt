add_executable(
  taushim-command
  env.cpp
  launcher.cpp
  main.cpp
  metadata_view.cpp
  report_csv.cpp
  report_json.cpp
  report_text.cpp
  run.cpp
  survey.cpp
  tables.cpp)
target_link_libraries(taushim-command PRIVATE taushim_core CLI11::CLI11)
target_link_options(taushim-command PRIVATE LINKER:--gc-sections)
set_target_properties(taushim-command PROPERTIES OUTPUT_NAME taushim RUNTIME_OUTPUT_DIRECTORY ${TAUSHIM_BIN_DIR})
install(TARGETS taushim-command RUNTIME DESTINATION bin)

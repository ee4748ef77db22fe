add_library(
  taushim_core_objects OBJECT
  base/clock.cpp
  base/environment.cpp
  base/files.cpp
  base/guest.cpp
  base/output.cpp
  base/text.cpp
  data/journal_reader.cpp
  data/rank_data.cpp
  data/rank_reader.cpp
  data/seal.cpp
  job/codec.cpp
  job/destinations.cpp
  job/finalizer.cpp
  job/launch.cpp
  job/metadata_merge.cpp
  job/notices.cpp
  job/roll_call.cpp
  job/run_folder.cpp
  job/session.cpp
  job/snapshots.cpp
  metadata/collect.cpp
  record/journal_files.cpp
  record/live_block.cpp
  record/loaded_modules.cpp
  record/recorder.cpp
  record/thread_recorder.cpp
  record/unwinder.cpp
  settings/selection.cpp
  settings/setting_table.cpp
  settings/settings.cpp
  settings/sources.cpp
  settings/values.cpp
  summary/job_summary.cpp
  summary/summary_text.cpp
  symbols/place.cpp
  symbols/resolver.cpp
  tau/event_table.cpp
  tau/merged_profile.cpp
  tau/names.cpp
  tau/profile_rows.cpp
  tau/profile_text.cpp
  tau/trace_export.cpp
  tau/trace_record.cpp)

add_library(taushim_core_headers INTERFACE)
target_include_directories(taushim_core_headers SYSTEM INTERFACE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
target_link_libraries(taushim_core_headers INTERFACE taushim_options fmt::fmt-header-only Threads::Threads)
target_link_libraries(taushim_core_objects PUBLIC taushim_core_headers nlohmann_json::nlohmann_json PkgConfig::LIBDW
                                                  ZLIB::ZLIB ${CMAKE_DL_LIBS})

# For the tools, tests and benchmarks.
add_library(taushim_core STATIC)
target_link_libraries(taushim_core PUBLIC taushim_core_objects)

# For the back ends.
add_library(taushim-core SHARED)
target_link_libraries(taushim-core PRIVATE taushim_core_objects INTERFACE taushim_core_headers)
taushim_private_library(taushim-core ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)

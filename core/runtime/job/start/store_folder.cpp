#include "core/runtime/job/start/store_folder.hpp"

#include "core/base/file_requests.hpp"
#include "core/format/folder/launch_file.hpp"
#include "core/format/folder/run_layout.hpp"

namespace taushim {

Path make_store_folder(const Store& store, const Launch& launch, SharedFiles& files,
                       std::chrono::system_clock::time_point now) {
  using std::chrono::system_clock;
  constexpr std::chrono::minutes kLongestStart(15);
  constexpr std::chrono::seconds kTimeToMakeAFolder(2);
  const auto make_folder_at = [&](std::time_t time) {
    return request_files([store, time] { return store.make_folder_at(time); });
  };
  if (launch.start != 0) return make_folder_at(launch.start);

  const std::time_t today = system_clock::to_time_t(now);
  const std::time_t earlier = system_clock::to_time_t(now - kLongestStart);
  if (store.folder_at(earlier) == store.folder_at(today)) return make_folder_at(today);

  // The launcher has not said when it began, so a rank that came just before midnight decides.
  const auto since_midnight = now - std::chrono::floor<std::chrono::days>(now);
  if (since_midnight < kTimeToMakeAFolder)
    files.sleep(std::chrono::ceil<std::chrono::microseconds>(kTimeToMakeAFolder - since_midnight));
  const Path run = store.folder_at(earlier) / fmt::format("{}{}", layout::kRunPrefix, launch.name);
  std::string text;
  const bool has_begun =
      files.read(layout::launch_file(run), text) == 0 && LaunchFile::parse(text).launch_id == launch.id;
  return make_folder_at(has_begun ? earlier : today);
}

}  // namespace taushim

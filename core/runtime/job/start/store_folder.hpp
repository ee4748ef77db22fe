#pragma once

#include <chrono>

#include "core/runtime/job/start/launch.hpp"
#include "core/runtime/job/start/shared_files.hpp"
#include "core/settings/store.hpp"

namespace taushim {

/// Makes the folder of the store in which a launch's run belongs, and returns it. Ranks that start on either
/// side of midnight get the same one.
Path make_store_folder(const Store& store, const Launch& launch, SharedFiles& files,
                       std::chrono::system_clock::time_point now = std::chrono::system_clock::now());

}  // namespace taushim

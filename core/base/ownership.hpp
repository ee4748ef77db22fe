#pragma once

#include <cstdint>

#include "core/base/files.hpp"

namespace taushim {

enum class Owner : std::uint8_t { nobody, this_user, another_user };

/// Tells who owns `path`. A symbolic link that another user made counts as that user's. A link owned by root
/// is followed, since sites use those to lead users to their space. Some file systems map a user's files to
/// another id, so if the ids differ, a temporary folder beside `path` shows which id new files get.
Owner owner_of_path(const Path& path);

/// Whether this user or root owns the file, and it is not world-writable. Group write access is accepted.
bool is_trusted_file(const Path& path);

/// Whether any user may rename and remove what others keep in the folder.
bool lets_anyone_replace(const Path& folder);

}  // namespace taushim

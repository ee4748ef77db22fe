#pragma once

#include <cstdint>

#include "core/base/files.hpp"

namespace taushim {

enum class Owner : std::uint8_t { nobody, this_user, another_user };

/// Whose `path` is. A link that another user made is that user's. One of root's is followed, since sites lead
/// users to their space that way.
///
/// Some file systems give a user's files to another id. So where the ids differ, a folder is made beside
/// `path` for a moment, to see whom it is given to.
Owner owner_of_path(const Path& path);

/// Whether only this user and root decide what the file says. Its owner may also have let a group in.
bool is_trusted_file(const Path& path);

/// Whether any user may rename and remove what others keep in the folder.
bool lets_anyone_replace(const Path& folder);

}  // namespace taushim

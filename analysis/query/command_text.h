// Writes a query as a shell command, for suggesting it.
#pragma once

#include <string>
#include <string_view>

#include "analysis/model/profile.h"
#include "analysis/query/query.h"

namespace oplens {

// One word for a POSIX shell, whatever `text` holds.
std::string QuoteForShell(std::string_view text);

// It spells the options that suggestions use: those of the selection, of loading and of listing.
std::string CommandText(const Profile& profile, const Query& query);

}  // namespace oplens

// oplens's own messages, which go to standard error.
#pragma once

#include <string_view>
#include <vector>

#include "analysis/model/notice.h"

namespace oplens {

void Tell(std::string_view message);
void TellNotices(const std::vector<Notice>& notices);

}  // namespace oplens

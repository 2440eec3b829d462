// Draws what surrounds every view: the header, the tabs, the caption and the footer.
#pragma once

#include "ui/app/session.h"

namespace oplens::ui {

// Returns the area that is left for the view. Where there is no view yet, says why there.
Rect DrawFrame(Canvas& canvas, const Session& session);

// What the footer says about the rows.
std::string FooterSummary(const Session& session);

}  // namespace oplens::ui

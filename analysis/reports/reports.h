// The function behind each command. For people they give a few columns and notes; for CSV and JSON,
// every column.
#pragma once

#include "analysis/reports/view_input.h"

namespace oplens {

Table ListProfile(const ViewInput& input);
Table PrintSource(const ViewInput& input);
Table DescribeProfile(const ViewInput& input);
Table PrintTree(const ViewInput& input);
Table Summarize(const ViewInput& input);
Table ReportMemory(const ViewInput& input);
Table ReportModel(const ViewInput& input);
Table ReportSteps(const ViewInput& input);
Table ReportWhatIf(const ViewInput& input);
Table ReportRanks(const ViewInput& input);
Table Advise(const ViewInput& input);
Table ReportOverview(const ViewInput& input);
Table ReportDiff(const ViewInput& input);
Table ReportRoofline(const ViewInput& input);
Table ReportCollectives(const ViewInput& input);
Table ReportTop(const ViewInput& input);
Table ReportHang(const ViewInput& input);

// `steps` of a profile that is sampled.
Table ReportJobSteps(const ViewInput& input);

// Whether something names lines, such as a dump, and nothing gives them costs.
bool HasSourceWithNoCosts(const Profile& profile);
Table PrintPlainSource(const ViewInput& input);

// `ps` by bytes. A profile with allocations and no timings has that by default.
bool ShowsSourceBytes(const Profile& profile, const Query& query);
Table PrintSourceBytes(const ViewInput& input);

}  // namespace oplens

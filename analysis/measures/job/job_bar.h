// The stacked bar that splits a job's time, or one step's, into the parts of a job.
#pragma once

#include <string>

#include "analysis/measures/job/job_parts.h"

namespace oplens {

std::string JobBar(const JobParts& parts, int width);

// "▃ start-up 12%  █ training 88%", for the parts that took any time.
std::string JobLegend(const JobParts& parts, const JobLog& log);

}  // namespace oplens

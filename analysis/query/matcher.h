// Tests a filter term against each distinct value of a field, and remembers recent answers.
#pragma once

#include <list>
#include <vector>

#include "analysis/query/filter.h"
#include "analysis/query/profile_index.h"

namespace oplens {

class Matcher {
 public:
  Matcher(const Profile& profile, const ProfileIndex& index) : profile_(profile), index_(index) {}

  // Non-zero for each of the field's keys that passes, negation aside.
  std::vector<uint8_t> Match(const FieldTerm& term, Field field, const Work& work);

 private:
  struct Answer {
    Field field;
    std::string pattern;
    std::vector<uint8_t> matches;
  };

  std::vector<uint8_t> MatchRegex(const std::string& pattern, Field field, const Work& work);

  const Profile& profile_;
  const ProfileIndex& index_;
  std::list<Answer> answers_;  // The most recently used first.
};

}  // namespace oplens

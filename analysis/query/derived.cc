#include "analysis/query/derived.h"

#include "analysis/query/filter.h"
#include "analysis/query/filter_text.h"

namespace oplens {

Query WithSelectionOf(const Query& source, Query query) {
  query.load = source.load;
  query.filter = source.filter;
  query.required_step.reset();
  query.python = source.python;
  query.job = source.job;
  query.time_unit = source.time_unit;
  query.cost = source.cost;
  query.peaks = source.peaks;
  query.wants_per_step = source.wants_per_step;
  return query;
}

Query Switched(const Query& query, std::string_view view) {
  Query fresh;
  fresh.view = view;
  return WithSelectionOf(query, fresh);
}

Query Narrowed(Query query, Field field, const Value& value) {
  // A term that asks for Python frames must stay, or they would be hidden again.
  query.python |= field == Field::kKind && ParseFilter(query.filter).AsksForPython();
  query.filter = WithTerm(WithoutTermsOn(query.filter, field), ExactTerm(field, value));
  return query;
}

Query Narrowed(const Profile& profile, Query query, Dimension dimension, SiteInSegment where) {
  for (const Field field : Spec(dimension).fields) {
    query = Narrowed(std::move(query), field, Spec(field).ValueOf(profile, where));
  }
  return query;
}

Dimension Finer(Dimension dimension, bool has_lines) {
  switch (dimension) {
    case Dimension::kFile:
    case Dimension::kFunction:
    case Dimension::kOp:
      return has_lines ? Dimension::kLine : Dimension::kNode;
    case Dimension::kNode:
      return has_lines ? Dimension::kLine : Dimension::kExec;
    case Dimension::kLine:
      return Dimension::kNode;
    default:
      return Dimension::kOp;
  }
}

Query Listed(const Query& query, Dimension dimension) {
  Query listed = Switched(query, "lp");
  listed.by = {dimension};
  listed.is_by_given = true;
  return listed;
}

}  // namespace oplens

// A shard as columns, for a pack and for keeping many shards' detail in memory.
#pragma once

#include "analysis/model/shard.h"
#include "src/import/pack/columns.h"

namespace oplens::pack {

void WriteDetail(const Detail& detail, ColumnWriter& writer);
Detail ReadDetail(size_t allocators, const ColumnReader& reader);

// These leave out the detail, the summary and TensorFlow's other readings.
void WriteShard(const Shard& shard, ColumnWriter& writer);
Shard ReadShard(const ColumnReader& reader);

// Swaps the shard's detail for a compressed copy, at a few bytes for each execution.
void PutDetailAway(Shard& shard, const Work& work);

}  // namespace oplens::pack

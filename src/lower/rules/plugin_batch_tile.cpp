// NVIDIA's BatchTilePlugin_TRT is an Expand to the first input's batch.
#include "lower/rule.hpp"

namespace opgraft::lowering::plugin_batch_tile_rule {
namespace {

Values rewrite(const Site& at) { return {expand(at[1], concat({extent_of(at[0], 0), shape_of(at[1], 1)}))}; }

const Registered rule({
    .name = "plugin_batch_tile",
    .operators = "BatchTilePlugin_TRT",
    .check = needs_no_plugin,
    .rewrite = rewrite,
    .examples = {{11, R"((float[`B|2`,3] x, float[1,2,N,1] p) => (y) { y = TRT.BatchTilePlugin_TRT(x, p) })"}},
});

}  // namespace
}  // namespace opgraft::lowering::plugin_batch_tile_rule

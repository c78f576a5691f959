// A model's place on disk: what it may replace, and where its external data goes.
#pragma once

#include <filesystem>
#include <set>
#include <string>

#include "base/output.hpp"
#include "opgraft/graph.hpp"

namespace opgraft::graph {

/// What a saved model may replace: a model, whatever its name, or an .onnx file that holds no other model's weights.
OutputKind model_files();

/// Model::save(), as part of a larger set of outputs.
void add_model(OutputSet& outputs, const Model& model, const std::filesystem::path& path);

/// PATH.data or PATH.N.data, beside the file that `path` leads to: the first that is free, or that only the model being
/// replaced reads.
std::filesystem::path data_path_for(const std::filesystem::path& path);

/// The external data files that the model in `file` names, read without loading it. None for any other file.
std::set<std::filesystem::path> data_files_of(const std::filesystem::path& file);

}  // namespace opgraft::graph

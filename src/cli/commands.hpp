#pragma once

#include <CLI/CLI.hpp>

namespace opgraft::cli {

// Each adds its subcommand. A callback reports failure by throwing Error, misuse by throwing CLI::ValidationError, and
// a failure that it has already printed by throwing CLI::RuntimeError.
void add_detect_command(CLI::App& app);
void add_convert_command(CLI::App& app);
void add_quantize_command(CLI::App& app);
void add_lower_command(CLI::App& app);
void add_build_command(CLI::App& app);
void add_compare_command(CLI::App& app);
void add_bench_command(CLI::App& app);
void add_run_command(CLI::App& app);
void add_inspect_command(CLI::App& app);
void add_graph_command(CLI::App& app);
void add_new_command(CLI::App& app);
void add_check_command(CLI::App& app);
void add_selftest_command(CLI::App& app);
void add_triton_command(CLI::App& app);
void add_serve_command(CLI::App& app);

/// Takes MAJOR.MINOR of a supported TensorRT.
CLI::Validator tensorrt_release();

}  // namespace opgraft::cli

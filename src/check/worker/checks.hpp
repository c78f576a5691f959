// The worker's jobs. Each returns if it found nothing, or ends the task through the journal.
#pragma once

#include "check/worker/host.hpp"

namespace opgraft::check {

void check_discoverable(const Task& task);
void check_entry_points(const Task& task);

void describe_library(const Task& task);

void check_identity(Host& host);
void check_attributes(Host& host);
void check_fields_copied(Host& host);

void check_clones(Host& host);
void check_resources(Host& host);
void trace_lifecycle(Host& host);

void check_round_trip(Host& host);
void check_reload(Host& host);

void check_formats(Host& host);
void check_workspace(Host& host);
void check_shapes(Host& host);

void check_stream(Host& host);
void check_capture(Host& host);

void check_empty_tensors(Host& host);
void check_arbitrary_data(Host& host);
void check_cuda_vs_cpu(Host& host);
void check_repeat_on_cpu(Host& host);

}  // namespace opgraft::check

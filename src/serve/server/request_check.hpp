#pragma once

#include <string_view>

namespace opgraft::serve {

/// Triton recurses into a request's JSON and allocates what its shapes claim, both without a limit. This fails unless
/// that is safe for `json`, which starts a body of `body_bytes`. Triton judges everything else.
void check_request_json(std::string_view json, std::size_t body_bytes);

}  // namespace opgraft::serve

// URLs, and keeping their passwords out of what is printed and stored.
#pragma once

#include <string>
#include <string_view>

namespace opgraft {

/// Whether it starts as "rtsp://" does, and is no file. One slash is enough, since a path object drops the other.
bool is_url(const std::string& text);

/// With `***` for the password, and for the value of each parameter that is named like one or like a token.
std::string url_without_secrets(std::string_view url);

/// The same for what may be a mistyped URL, such as "rtsp//user:password@host". A file that exists keeps its name.
std::string name_without_secrets(const std::string& name);

/// `message`, with name_without_secrets() wherever it has `name`.
std::string hide_secrets_of(const std::string& name, std::string message);

/// The same for each URL in a line of text.
std::string text_without_secrets(std::string_view text);

}  // namespace opgraft

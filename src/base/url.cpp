#include "base/url.hpp"

#include <algorithm>
#include <filesystem>

#include "base/text.hpp"

namespace opgraft {
namespace {

constexpr std::string_view scheme_letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+";
constexpr std::string_view hidden = "***";

/// People paste passwords with '@', '/' or '#' in them, so one reaches to the last '@'. Alone, a user's name is a
/// token.
void hide_credentials(std::string& url) {
  const std::size_t start = url.find_first_not_of('/', url.find(":/") + 1);
  const std::size_t end = url.rfind('@');
  if (start == std::string::npos || end == std::string::npos || end < start) return;
  if (const std::size_t colon = url.find(':', start); colon < end) {
    url.replace(colon + 1, end - colon - 1, hidden);
  } else if (url.find('/', start) > end) {
    url.replace(start, end - start, hidden);
  }
}

/// Cameras also take them in the path: /user=admin_password=secret_channel=1.
void hide_parameters(std::string& url) {
  const auto secret_words = split("pass pw token secret key auth sig credential", ' ');
  for (std::size_t equals = url.find('='); equals != std::string::npos; equals = url.find('=', equals + 1)) {
    const std::size_t start = equals == 0 ? 0 : url.find_last_of("/?&;=", equals - 1) + 1;
    const std::string name = to_lower(std::string_view(url).substr(start, equals - start));
    if (std::ranges::any_of(secret_words,
                            [&](std::string_view word) { return name.find(word) != std::string::npos; })) {
      url.replace(equals + 1, std::min(url.find('&', equals), url.size()) - equals - 1, hidden);
    }
  }
}

std::string mistyped_url_without_secrets(const std::string& name) {
  const std::size_t colon = name.find(':');
  const std::size_t slashes = name.find("//");
  const std::size_t last_at = name.rfind('@');
  if (colon != std::string::npos && colon == name.find(":/")) return url_without_secrets(name);
  if (slashes >= colon && (last_at == std::string::npos || last_at < colon)) return url_without_secrets(name);
  const std::size_t host = slashes < colon ? slashes + 2 : 0;
  const std::string scheme = "url://";
  return name.substr(0, host) + url_without_secrets(scheme + name.substr(host)).substr(scheme.size());
}

}  // namespace

bool is_url(const std::string& text) {
  const std::size_t end = text.find_first_not_of(scheme_letters);
  std::error_code absent;
  return end != std::string::npos && end > 1 && text.compare(end, 2, ":/") == 0 &&
         !std::filesystem::exists(text, absent);
}

std::string url_without_secrets(std::string_view url) {
  std::string safe(url);
  if (safe.find(":/") == std::string::npos) return safe;
  // Parameters first, since a value may hold an '@'. They start after the host, since a password may hold a '='.
  const std::size_t host = safe.find_first_not_of('/', safe.find(":/") + 1);
  const std::size_t path = std::min(safe.find_first_of("/?", host), safe.size());
  std::string parameters = safe.substr(path);
  hide_parameters(parameters);
  safe.replace(path, std::string::npos, parameters);
  hide_credentials(safe);
  return safe;
}

std::string name_without_secrets(const std::string& name) {
  const std::string safe = mistyped_url_without_secrets(name);
  std::error_code absent;
  return safe == name || std::filesystem::exists(name, absent) ? name : safe;
}

std::string hide_secrets_of(const std::string& name, std::string message) {
  const std::string safe = name_without_secrets(name);
  if (safe == name) return message;
  for (std::size_t at = message.find(name); at != std::string::npos; at = message.find(name, at + safe.size())) {
    message.replace(at, name.size(), safe);
  }
  return message;
}

std::string text_without_secrets(std::string_view text) {
  std::string safe;
  for (const std::string_view word : split(text, ' ')) safe += url_without_secrets(word) + ' ';
  safe.pop_back();
  return safe;
}

}  // namespace opgraft

#include "serve/server/http_front.hpp"

#define CPPHTTPLIB_ZLIB_SUPPORT
#define CPPHTTPLIB_LISTEN_BACKLOG 1024
#define CPPHTTPLIB_EXPECT_100_THRESHOLD 0
#define CPPHTTPLIB_KEEPALIVE_TIMEOUT_CHECK_INTERVAL_USECOND 200000
#include <httplib.h>

#include <filesystem>
#include <future>
#include <list>

#include "base/fail.hpp"
#include "base/text.hpp"
#include "opgraft/limits.hpp"
#include "serve/server/request_check.hpp"

namespace opgraft::serve {
namespace {

using httplib::Request;
using httplib::Response;
using namespace std::chrono_literals;

constexpr const char* json_length_header = "Inference-Header-Content-Length";
constexpr std::size_t request_limit = limits::request_bytes;
constexpr std::size_t in_flight_limit = 2 * request_limit;
constexpr std::size_t no_limit = std::numeric_limits<std::size_t>::max();

/// A thread for each connection: in a pool, idle clients would keep the others waiting.
class ConnectionThreads final : public httplib::TaskQueue {
 public:
  bool enqueue(std::function<void()> serve) override try {
    constexpr std::size_t most_connections = 4096;
    threads_.remove_if([](const auto& thread) { return thread.wait_for(0s) == std::future_status::ready; });
    if (threads_.size() == most_connections) return false;
    threads_.push_back(std::async(std::launch::async, std::move(serve)));
    return true;
  } catch (const std::exception&) {
    return false;
  }
  void shutdown() override { threads_.clear(); }

 private:
  std::list<std::future<void>> threads_;
};

/// A request's body, which counts against the bytes in flight for as long as it exists.
class Body {
 public:
  explicit Body(std::atomic<std::size_t>& in_flight) : in_flight_(&in_flight) {}
  ~Body() { *in_flight_ -= held_; }
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;

  /// Goes on reading a body that it will not keep, since a client listens only once it has sent everything.
  bool append(const char* data, std::size_t size) {
    received_ += size;
    if (!dropped_) {
      held_ += size;
      dropped_ = (*in_flight_ += size) > in_flight_limit || is_too_large();
    }
    if (dropped_) {
      std::string().swap(bytes_);
      *in_flight_ -= std::exchange(held_, 0);
    } else {
      bytes_.append(data, size);
    }
    return received_ < 8 * request_limit;
  }

  bool is_too_large() const { return received_ > request_limit; }
  bool was_dropped() const { return dropped_; }
  const std::string& bytes() const { return bytes_; }

 private:
  std::atomic<std::size_t>* in_flight_;
  std::string bytes_;
  std::size_t received_ = 0;
  std::size_t held_ = 0;
  bool dropped_ = false;
};

/// As Triton words an error. No message here needs escaping.
void refuse(Response& response, int status, std::string_view message) {
  response.status = status;
  response.set_content(fmt::format(R"({{"error":"{}"}})", message), "application/json");
}

void relay(httplib::Result result, Response& response) {
  if (!result) {
    refuse(response, 503, "the server is starting or stopping");
    return;
  }
  response.status = result->status;
  if (result->has_header(json_length_header)) {
    response.set_header(json_length_header, result->get_header_value(json_length_header));
  }
  if (result->body.empty()) return;
  response.set_content(std::move(result->body), result->get_header_value("Content-Type", "application/json"));
}

bool is_plain_path(const std::string& path) {
  constexpr std::size_t longest = 512;
  const auto is_plain = [](unsigned char each) {
    return std::isalnum(each) != 0 || (each >= '-' && each <= '/') || each == '_';
  };
  return path.size() <= longest && path.starts_with('/') && std::ranges::all_of(path, is_plain);
}

/// httplib waits for a client that keeps sending, however slowly, and does not tell which sockets it has.
void drop_connections(const std::string& host, int port) {
  std::error_code unreadable;
  for (const auto& entry : std::filesystem::directory_iterator("/proc/self/fd", unreadable)) {
    const int socket = static_cast<int>(parse_integer(entry.path().filename().native()).value_or(-1));
    std::string address;
    int local_port = 0;
    httplib::detail::get_local_ip_and_port(socket, address, local_port);
    const bool any_address = host == "0.0.0.0" || host == "::";
    if (local_port == port && (any_address || address == host)) shutdown(socket, SHUT_RDWR);
  }
}

}  // namespace

struct HttpFront::Impl {
  /// Each request has a connection of its own, because Triton does not stop while one is open.
  httplib::Client connect() const {
    httplib::Client client(upstream, 80);
    client.set_address_family(AF_UNIX);
    client.set_default_headers({{"Accept-Encoding", "identity"}});
    client.set_payload_max_length(no_limit);
    client.set_read_timeout(24h);
    client.set_write_timeout(24h);
    return client;
  }

  /// Returns false for a request whose body is needed.
  bool answer_without_body(const Request& request, Response& response) const {
    const std::string& path = request.path;
    const bool may_post = takes_inferences && (path.ends_with("/infer") || path == "/v2/repository/index");
    if (is_plain_path(path) && request.method == "GET") {
      relay(connect().Get(path), response);
    } else if (!is_plain_path(path) || request.method != "POST" || !may_post) {
      refuse(response, 404, "this server has no such endpoint");
    } else if (request.is_multipart_form_data()) {
      refuse(response, 415, "the request must be JSON, not a form");
    } else {
      return false;
    }
    return true;
  }

  void post(const Request& request, Response& response, const httplib::ContentReader& read) try {
    Body body(in_flight);
    const bool is_whole = read([&](const char* data, std::size_t size) { return body.append(data, size); });
    if (body.is_too_large()) {
      refuse(response, 413, fmt::format("the request is above the limit of {} bytes", request_limit));
      return;
    }
    if (body.was_dropped()) {
      refuse(response, 503, "the server holds too many requests: try again");
      return;
    }
    if (!is_whole) fail("the request's body is cut short, or its encoding is not gzip or deflate");

    const std::string& bytes = body.bytes();
    httplib::Headers headers;
    std::string_view json = bytes;
    if (request.has_header(json_length_header)) {
      const std::int64_t length = parse_integer(request.get_header_value(json_length_header)).value_or(-1);
      if (length < 0 || std::cmp_greater(length, bytes.size())) fail("{} is not within the body", json_length_header);
      json = json.substr(0, length);
      headers.emplace(json_length_header, std::to_string(length));
    }
    if (bytes.empty() && request.path.ends_with("/infer")) fail("the request has no body");
    if (!json.empty()) check_request_json(json, bytes.size());
    const auto provide = [&](std::size_t offset, std::size_t size, httplib::DataSink& sink) {
      return sink.write(bytes.data() + offset, size);
    };
    relay(connect().Post(request.path, headers, bytes.size(), provide, "application/octet-stream"), response);
  } catch (const Error& error) {
    refuse(response, 400, error.what());
  }

  std::string upstream;
  bool takes_inferences = false;
  /// As numbers.
  std::string address;
  int port = 0;
  std::atomic<std::size_t> in_flight = 0;
  httplib::Server server;
  std::future<bool> listening;
};

HttpFront::HttpFront(const std::string& host, int port, std::string upstream, bool takes_inferences)
    : impl_(std::make_unique<Impl>()) {
  Impl* impl = impl_.get();
  impl->upstream = std::move(upstream);
  impl->takes_inferences = takes_inferences;
  httplib::Server& server = impl->server;
  server.new_task_queue = [] { return new ConnectionThreads; };
  server.set_address_family(host.find(':') == std::string::npos ? AF_INET : AF_INET6);
  int listener = -1;
  // By default it would share the port with another server, and their clients too.
  server.set_socket_options([&listener](int socket) {
    listener = socket;
    httplib::set_socket_opt(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  });
  server.set_tcp_nodelay(true).set_payload_max_length(no_limit).set_keep_alive_max_count(no_limit);
  server.set_keep_alive_timeout(24h).set_read_timeout(60s).set_write_timeout(60s);
  server.set_pre_routing_handler([impl](const Request& request, Response& response) {
    using enum httplib::Server::HandlerResponse;
    return impl->answer_without_body(request, response) ? Handled : Unhandled;
  });
  server.Post(".*", [impl](const Request& request, Response& response, const httplib::ContentReader& read) {
    impl->post(request, response, read);
  });
  if (!server.bind_to_port(host, port)) fail("cannot listen on port {} of {}", port, printable(host));
  server.set_socket_options(nullptr);
  httplib::detail::get_local_ip_and_port(listener, impl->address, impl->port);
  impl->listening = std::async(std::launch::async, [&server] { return server.listen_after_bind(); });
  server.wait_until_ready();
}

HttpFront::~HttpFront() {
  impl_->server.stop();
  while (impl_->listening.wait_for(500ms) != std::future_status::ready) drop_connections(impl_->address, impl_->port);
}

}  // namespace opgraft::serve

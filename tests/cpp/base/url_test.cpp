#include "base/url.hpp"

#include <gtest/gtest.h>

namespace opgraft {
namespace {

TEST(Url, LosesItsSecretsAndNothingElse) {
  const std::initializer_list<std::pair<const char*, const char*>> cases{
      {"rtsp://camera:554/door?channel=1", "rtsp://camera:554/door?channel=1"},
      {"https://host/users/a@b.mp4", "https://host/users/a@b.mp4"},
      {"rtsp://admin:secret@camera:554/door", "rtsp://admin:***@camera:554/door"},
      {"rtsp:/admin:secret@camera", "rtsp:/admin:***@camera"},
      {"rtsp://admin:s@e/c#r?e t:@camera/door", "rtsp://admin:***@camera/door"},
      {"rtsp://admin:pass=word@camera/door", "rtsp://admin:***@camera/door"},
      {"rtsp://:secret@camera", "rtsp://:***@camera"},
      {"https://token@host/a.mp4", "https://***@host/a.mp4"},
      {"http://camera:81/video?user=admin&PWD=se@cret&size=2", "http://camera:81/video?user=admin&PWD=***&size=2"},
      {"rtsp://camera/user=admin_password=secret_channel=1", "rtsp://camera/user=admin_password=***"},
      {"srt://host:9000?passphrase=secret", "srt://host:9000?passphrase=***"},
      {"rtsp://", "rtsp://"},
  };
  for (const auto& [url, shown] : cases) EXPECT_EQ(url_without_secrets(url), shown);
  EXPECT_EQ(text_without_secrets("a:b@c  and rtsp://a:b@c, too"), "a:b@c  and rtsp://a:***@c, too");
}

TEST(Url, IsToldFromAPath) {
  for (const char* url : {"rtsp://camera", "RTSP:/camera", "git+ssh://host"}) EXPECT_TRUE(is_url(url)) << url;
  for (const char* path : {"", "a.mp4", "12:30.mp4", "c:/a.mp4", "clips/http://a"}) EXPECT_FALSE(is_url(path)) << path;
}

}  // namespace
}  // namespace opgraft

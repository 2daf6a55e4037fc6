#include "io/stream.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "core/allocator.h"
#include "core/error.h"
#include "core/host.h"

namespace ef::io {
namespace {

constexpr int64_t kSmallestBuffer = 4 << 10, kUsualBuffer = 256 << 10;
constexpr int64_t kLongestHeader = 96 << 10;  // GZIP's may hold 64 KB of extras, a name and a comment

}  // namespace

InputStream::InputStream(std::string_view name, Compression compression) : file(name), compression(compression) {
  restart(0);
}

void InputStream::restart(int64_t at) {
  buffer_position_ = at;
  start_ = end_ = file_position_ = 0;
  unread_ = {};
  if (compression != Compression::None) inflater_.emplace(compression, file.path);
}

int64_t InputStream::inflate(char* to, int64_t room) {
  for (bool file_ended = false; !file_ended;) {
    if (std::ssize(unread_) < (inflater_->between_streams() ? kLongestHeader : 1)) {
      compressed_.resize(kUsualBuffer);
      file_position_ -= std::ssize(unread_);
      int64_t got = file.read_some(file_position_, kUsualBuffer, compressed_.data());
      unread_ = std::string_view(compressed_).substr(0, got);
      file_position_ += got;
      file_ended = got == 0;
    }
    if (int64_t written = inflater_->inflate(unread_, to, room)) return written;
    check_interrupt();
  }
  return 0;
}

void InputStream::fill(int64_t bytes) {
  if (start_ > 0) std::memmove(buffer_.get(), buffer_.get() + start_, end_ - start_);
  buffer_position_ += start_;
  end_ -= std::exchange(start_, 0);
  while (end_ < bytes) {
    check_interrupt();
    if (end_ == capacity_) {
      int64_t first = inflater_ ? kUsualBuffer : std::clamp(file.size + 1, kSmallestBuffer, kUsualBuffer);
      int64_t capacity = std::max(2 * capacity_, first);
      check_room(capacity, 1);
      auto larger = std::make_unique_for_overwrite<char[]>(capacity);
      std::copy_n(buffer_.get(), end_, larger.get());
      buffer_ = std::move(larger);
      capacity_ = capacity;
    }
    char* to = buffer_.get() + end_;
    int64_t room = capacity_ - end_;
    int64_t got = inflater_ ? inflate(to, room) : file.read_some(buffer_position_ + end_, room, to);
    if (got == 0) return;
    end_ += got;
  }
}

void InputStream::seek(int64_t target) {
  if (target < 0) invalid("cannot move to the position {} in {}", target, file.path);
  if (target < buffer_position_ || (!inflater_ && target > buffer_position_ + end_)) restart(inflater_ ? 0 : target);
  while (target > buffer_position_ + end_) {
    start_ = end_;
    if (peek(1).empty()) fail(Code::DataLoss, "{} is truncated: it ends before the position {}", file.path, target);
  }
  start_ = target - buffer_position_;
}

void InputStream::check_complete() const {
  if (inflater_) inflater_->check_complete();
}

}  // namespace ef::io

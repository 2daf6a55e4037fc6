// Saving an iterator's position. One piece of code both writes and reads it, so the two cannot disagree.
#pragma once

#include <functional>
#include <optional>

#include "data/dataset.h"
#include "io/bytes.h"

namespace ef::data {

// Each method writes its argument, or when restoring, replaces it.
class State {
 public:
  State() = default;
  // Reads what `sealed` gave. Raises DataLoss, naming `source`, if it has changed since.
  State(std::string_view saved, std::string_view source);

  bool restoring() const { return reader_.has_value(); }

  // A number that is read must be in [least, most].
  void number(int64_t& value, int64_t least = 0, int64_t most = INT64_MAX / 2);
  void bits(int64_t& value) { number(value, INT64_MIN, INT64_MAX); }
  void flag(bool& value);
  void text(std::string& value);
  void element(Element& value);
  void error(std::exception_ptr& value);
  template <class List, class Each>
  void list(List& items, Each each) {
    int64_t count = std::ssize(items);
    length(count);
    if (restoring()) items.clear();
    for (int64_t i = 0; i < count; ++i) each(restoring() ? items.emplace_back() : items[i]);
  }
  template <class List>
  void elements(List& items) {
    list(items, [&](Element& item) { element(item); });
  }

  // An iterator over `dataset`, which may be null.
  void iterator(IteratorPtr& value, const Dataset& dataset, Pass& pass);
  // What kind of pipeline this is, which must not have changed, and what lasts from one of its iterators to the next.
  void pipeline(const Dataset& dataset);

  // Restoring changes nothing that others can see, until all has been read and checked.
  void on_commit(std::function<void()> change) { changes.push_back(std::move(change)); }
  // Raises if bytes are left over.
  void finish() const;
  // What has been written, and its checksum.
  std::string sealed() &&;

  std::string written;
  std::vector<std::function<void()>> changes;

 private:
  void length(int64_t& count);
  void expect(const std::string& wanted);
  void tensor(Tensor& value);
  void variant(Ref<Object>& value);

  std::optional<io::Cursor> reader_;
  int depth_ = 0;
};

}  // namespace ef::data

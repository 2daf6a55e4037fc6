// The resource behind an iterator's handle.
#pragma once

#include <thread>

#include "data/dataset.h"

namespace ef::data {

// Any thread may use it, and they take turns.
class IteratorResource final : public Object {
 public:
  // A saved position that has been checked, and is ready to take over.
  struct Restored;

  IteratorResource(DTypes types, Shapes shapes) : types_(std::move(types)), shapes_(std::move(shapes)) {}

  static IteratorResource& in(const Tensor& handle);

  // Unless `again`, one that has been started stays as it is.
  void start(const Dataset& dataset, bool again = true);
  bool next(Element& element);

  std::string save();
  // Raises for a state that is corrupt or of another pipeline. It changes nothing.
  Ref<Object> prepare_restore(std::string_view saved);
  void restore(const Tensor& prepared);

 private:
  class Turn;

  void check_started() const;

  DTypes types_;
  Shapes shapes_;
  Ref<const Dataset> dataset_;
  IteratorPtr iterator_;
  std::atomic<uint32_t> user_generation_{0};  // 0 while nobody is using it
  std::atomic<std::thread::id> user_;
};

}  // namespace ef::data

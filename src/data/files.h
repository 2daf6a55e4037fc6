// What the datasets that read a list of files share.
#pragma once

#include "data/dataset.h"
#include "io/records.h"

namespace ef::data {

// Reads the records of each file in turn. An error in a file ends that file, so that the next call makes progress.
class FileReading : public Iterator {
 public:
  using Iterator::Iterator;

 protected:
  virtual std::unique_ptr<io::RecordReader> open(const std::string& name, int64_t index) const = 0;
  // An error here spoils only its own record.
  virtual Element parse(std::string_view record) const;

 private:
  bool advance(Element& element) final;
  void transfer(State& state) final;
  void open_next();

  std::unique_ptr<io::RecordReader> reader_;
  int64_t opened_ = 0;
};

struct FileDatasetOp : DatasetOp {
  Path filenames{this, "filenames", Access::Read};

  void contract(Contract& c) const override;
};

}  // namespace ef::data

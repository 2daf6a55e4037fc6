// Datasets of the records in files.
#include "data/files.h"

#include "data/state.h"

namespace ef::data {

Element FileReading::parse(std::string_view record) const {
  Element element;
  element.push_back(Tensor::scalar(std::string(record)));
  return element;
}

bool FileReading::advance(Element& element) {
  for (;;) {
    if (!reader_ && opened_ == dataset().inputs[0]->size()) return false;
    if (!reader_) open_next();
    std::optional<std::string_view> record;
    try {
      record = reader_->next();
    } catch (const Error&) {
      reader_ = nullptr;
      throw;
    }
    if (record) return element = parse(*record), true;
    reader_ = nullptr;
    check_interrupt();
  }
}

void FileReading::open_next() {
  int64_t index = opened_++;
  reader_ = open(dataset().inputs[0]->data<std::string>()[index], index);
}

void FileReading::transfer(State& state) {
  int64_t position = reader_ ? reader_->position() : -1, index = opened_ - (reader_ ? 1 : 0);
  state.number(position, -1);
  state.number(index, 0, dataset().inputs[0]->size() - (position < 0 ? 0 : 1));
  if (!state.restoring()) return;
  opened_ = index;
  if (position < 0) return;
  open_next();
  reader_->seek(position);
}

void FileDatasetOp::contract(Contract& c) const {
  if (c[filenames].rank() > 1) c.fail(filenames, "has shape {}, but must be a scalar or a vector", c[filenames]);
  DatasetOp::contract(c);
}

namespace {

// An op whose files need only be opened.
struct RecordsOp : FileDatasetOp {
  Metadata metadata{this};

  virtual std::unique_ptr<io::RecordReader> open(const Dataset& d, const std::string& name, int64_t index) const = 0;
  IteratorPtr iterate(Origin o) const final { return std::make_unique<Reading>(o); }

  struct Reading final : FileReading {
    using FileReading::FileReading;
    std::unique_ptr<io::RecordReader> open(const std::string& name, int64_t index) const override {
      return static_cast<const RecordsOp&>(dataset().op).open(dataset(), name, index);
    }
  };
};

template <class Reader>
struct Records : RecordsOp {
  Scalar compression_type{this, "compression_type", DType::String}, buffer_size{this, "buffer_size"};

  void prepare(Dataset& d) const override {
    io::compression_named(d.text(compression_type));
    d.at_least(kAutotune, buffer_size);
  }
  std::unique_ptr<io::RecordReader> open(const Dataset& d, const std::string& name, int64_t) const override {
    return std::make_unique<Reader>(name, io::compression_named(d.text(compression_type)));
  }
};
EF_OP_AS(TFRecordDataset, Records<io::TFRecordReader>);
EF_OP_AS(TextLineDataset, Records<io::LineReader>);

struct TFRecordDatasetV2 final : Records<io::TFRecordReader> {
  Input byte_offsets{this, "byte_offsets", DType::Int64};

  void prepare(Dataset& d) const override {
    Records::prepare(d);
    const Tensor& offsets = d.input(byte_offsets);
    if (offsets.size() != d.input(filenames).size())
      d.fail(byte_offsets, "has {} offsets, but there are {} files", offsets.size(), d.input(filenames).size());
    for (int64_t offset : offsets.ints()) {
      if (offset < 0) d.fail(byte_offsets, "holds {}, but offsets must be >= 0", offset);
    }
  }
  std::unique_ptr<io::RecordReader> open(const Dataset& d, const std::string& name, int64_t index) const override {
    auto reader = Records::open(d, name, index);
    reader->seek(d.input(byte_offsets).int_at(index));
    return reader;
  }
};
EF_OP(TFRecordDatasetV2);

struct FixedLengthRecordDatasetV2 final : RecordsOp {
  Scalar header_bytes{this, "header_bytes"}, record_bytes{this, "record_bytes"}, footer_bytes{this, "footer_bytes"};
  Scalar buffer_size{this, "buffer_size"}, compression_type{this, "compression_type", DType::String};

  io::FixedLayout layout(const Dataset& d) const {
    return {d.at_least(0, header_bytes), d.at_least(1, record_bytes), d.at_least(0, footer_bytes)};
  }
  void prepare(Dataset& d) const override {
    layout(d);
    io::compression_named(d.text(compression_type));
    d.at_least(0, buffer_size);
  }
  std::unique_ptr<io::RecordReader> open(const Dataset& d, const std::string& name, int64_t) const override {
    return std::make_unique<io::FixedLengthReader>(name, io::compression_named(d.text(compression_type)), layout(d));
  }
};
EF_OP(FixedLengthRecordDatasetV2);

}  // namespace
}  // namespace ef::data

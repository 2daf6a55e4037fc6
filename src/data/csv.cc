// A dataset of the rows of CSV files. This file finds where each row ends, and DecodeCSV reads its fields.
#include <algorithm>

#include "data/files.h"
#include "ops/emit.h"

namespace ef::data {
namespace {

// A row ends at "\n", "\r" or both, unless that is within a quoted field.
class RowReader final : public io::RecordReader {
 public:
  RowReader(std::string_view name, io::Compression compression, char delimiter, bool quoting)
      : RecordReader(name, compression), delimiter_(delimiter), quoting_(quoting) {}

  std::optional<std::string_view> next() override {
    constexpr int kEnd = -1;
    std::string_view bytes;
    auto at = [&](size_t place) {
      if (place >= bytes.size()) bytes = stream_.peek(static_cast<int64_t>(2 * place + 1));
      return place < bytes.size() ? static_cast<unsigned char>(bytes[place]) : kEnd;
    };
    auto ends_row = [](int byte) { return byte == '\n' || byte == '\r' || byte == kEnd; };
    auto ends_field = [&](int byte) { return byte == static_cast<unsigned char>(delimiter_) || ends_row(byte); };
    size_t end = 0;
    for (;; ++end) {
      if (quoting_ && at(end) == '"') {
        for (++end; at(end) != '"' || !ends_field(at(end + 1)); end += at(end) == '"' ? 2 : 1) {
          if (at(end) == kEnd) invalid("Reached end of file without closing quoted field in {}", stream_.file.path);
        }
      }
      while (!ends_field(at(end))) ++end;
      if (ends_row(at(end))) break;
    }
    if (at(end) == kEnd) stream_.check_complete();
    if (at(0) == kEnd) return {};
    stream_.advance(static_cast<int64_t>(end) + (at(end) != kEnd) + (at(end) == '\r' && at(end + 1) == '\n'));
    return bytes.substr(0, end);
  }

 private:
  char delimiter_;
  bool quoting_;
};

struct CSVDatasetV2 final : FileDatasetOp {
  Signature signature{this};
  Scalar compression_type{this, "compression_type", DType::String}, buffer_size{this, "buffer_size"};
  Scalar header{this, "header", DType::Bool}, field_delim{this, "field_delim", DType::String};
  Scalar use_quote_delim{this, "use_quote_delim", DType::Bool}, na_value{this, "na_value", DType::String};
  Input select_cols{this, "select_cols", DType::Int64};
  InputList record_defaults{this, "record_defaults", signature.types};
  Input exclude_cols{this, "exclude_cols", DType::Int64};

  class Decoder {
   public:
    Decoder(const CSVDatasetV2& op, const Dataset& d, const Ints& columns)
        : attrs_(make_attrs(op_for<"DecodeCSV">(), {{"field_delim", d.text(op.field_delim)},
                                                    {"use_quote_delim", d.flag(op.use_quote_delim)},
                                                    {"na_value", d.text(op.na_value)},
                                                    {"select_cols", columns}})),
          defaults_(d.list(op.record_defaults)) {
      Tensor row = Tensor::abstract(DType::String, {});
      infer(Site(op_for<"DecodeCSV">(), attrs_, with_defaults(row)), specs_);
    }

    Element operator()(std::string_view text) const {
      Tensor row = Tensor::scalar(std::string(text));
      Element fields;
      execute(Site(op_for<"DecodeCSV">(), attrs_, with_defaults(row)), fields, nullptr, &specs_);
      return fields;
    }

   private:
    SmallVector<const Tensor*, 32> with_defaults(const Tensor& row) const {
      SmallVector<const Tensor*, 32> inputs{&row};
      inputs.append(defaults_);
      return inputs;
    }

    Attrs attrs_;
    Inputs defaults_;
    Specs specs_;
  };

  class Reading final : public FileReading {
   public:
    Reading(Origin origin, const CSVDatasetV2& op)
        : FileReading(origin), op_(op), columns_(op.columns(dataset())), decode_(op, dataset(), columns_) {}

   private:
    std::unique_ptr<io::RecordReader> open(const std::string& name, int64_t) const override {
      const Dataset& d = dataset();
      auto reader = std::make_unique<RowReader>(name, io::compression_named(d.text(op_.compression_type)),
                                                d.text(op_.field_delim)[0], d.flag(op_.use_quote_delim));
      if (d.flag(op_.header) && !reader->next()) invalid("Can't read header of file {}", name);
      return reader;
    }

    // An empty row has one empty field, but to DecodeCSV it has none.
    Element parse(std::string_view row) const override {
      bool first_only = dataset().count(op_.record_defaults) == 1 && (columns_.empty() || columns_[0] == 0);
      return row.empty() && first_only ? Decoder(op_, dataset(), {0})(dataset().text(op_.field_delim)) : decode_(row);
    }

    const CSVDatasetV2& op_;
    Ints columns_;
    Decoder decode_;
  };

  // None means all.
  Ints columns(const Dataset& d) const {
    Ints selected = d.input(select_cols).ints(), excluded = d.input(exclude_cols).ints();
    if (excluded.empty()) return selected;
    if (!selected.empty()) d.fail(exclude_cols, "cannot be given together with select_cols");
    if (excluded[0] < 0 || std::ranges::adjacent_find(excluded, std::greater_equal()) != excluded.end())
      d.fail(exclude_cols, "is {}, but must be increasing column numbers", excluded);
    for (int64_t column = 0; selected.size() < d.count(record_defaults); ++column) {
      if (!std::ranges::binary_search(excluded, column)) selected.push_back(column);
    }
    return selected;
  }

  void prepare(Dataset& d) const override {
    io::compression_named(d.text(compression_type));
    d.at_least(1, buffer_size);
    Decoder checked(*this, d, columns(d));
  }
  IteratorPtr iterate(Origin o) const override { return std::make_unique<Reading>(o, *this); }
};
EF_OP(CSVDatasetV2);

}  // namespace
}  // namespace ef::data

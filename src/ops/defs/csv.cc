// Lines of comma-separated values, as RFC 4180 has them.
#include <algorithm>

#include "core/scalar.h"
#include "ops/defs/number_text.h"

namespace ef {
namespace {

constexpr DTypeSet kFieldTypes = (kFloat - kHalves) | kIndex | kString;

bool is_line_end(char byte) { return byte == '\n' || byte == '\r'; }

// The fields of one record, in order.
class CsvFields {
 public:
  CsvFields(std::string_view record, int64_t index, char delimiter, bool quoting)
      : record_(record), index_(index), delimiter_(delimiter), quoting_(quoting) {}

  // The text is valid until the next call.
  std::optional<std::string_view> next() {
    // As in TensorFlow, line ends may come before a field, and an empty record has none.
    if (at_ == record_.size() && !record_.empty() && record_.back() == delimiter_) return ++at_, "";
    while (at_ < record_.size() && is_line_end(record_[at_])) ++at_;
    if (at_ >= record_.size()) return {};
    return quoting_ && record_[at_] == '"' ? quoted() : plain();
  }

 private:
  [[noreturn]] void refuse(std::string_view cause) const {
    invalid("{}, in record {}: '{}'", cause, index_, excerpt(record_));
  }

  std::string_view plain() {
    size_t start = at_, end = start;
    for (; end < record_.size() && record_[end] != delimiter_; ++end) {
      if (is_line_end(record_[end]) || (quoting_ && record_[end] == '"'))
        refuse("Unquoted fields cannot have quotes/CRLFs inside");
    }
    at_ = end + 1;
    return record_.substr(start, end - start);
  }

  std::string_view quoted() {
    for (unescaped_.clear();; unescaped_ += '"') {
      size_t quote = record_.find('"', ++at_);
      if (quote == record_.npos) refuse("Quoted field has to end with quote followed by delim or end");
      unescaped_ += record_.substr(at_, quote - at_);
      at_ = quote + 1;
      if (at_ == record_.size() || record_[at_] == delimiter_) return ++at_, unescaped_;
      if (record_[at_] != '"') refuse("Quote inside a string has to be escaped by another quote");
    }
  }

  std::string_view record_;
  int64_t index_;
  char delimiter_;
  bool quoting_;
  size_t at_ = 0;
  std::string unescaped_;
};

// False if the text is not of the column's dtype.
bool store(const Tensor& column, int64_t row, std::string_view text) {
  switch (column.dtype()) {
    case DType::Float32: return parse_number(text, column.mutable_data<float>()[row]);
    case DType::Float64: return parse_number(text, column.mutable_data<double>()[row]);
    case DType::Int32: return parse_number(text, column.mutable_data<int32_t>()[row]);
    case DType::Int64: return parse_number(text, column.mutable_data<int64_t>()[row]);
    default: column.mutable_data<std::string>()[row] = text; return true;
  }
}

struct DecodeCSV final : Op {
  DecodeCSV() : Op(kNoGradient) { types.minimum = 1; }

  Attr<DTypes> types{this, "OUT_TYPE"};
  Input records{this, "records", DType::String};
  InputList record_defaults{this, "record_defaults", types};
  OutputList output{this, "output", types};
  Attr<std::string> field_delim{this, "field_delim", ","};
  Attr<bool> use_quote_delim{this, "use_quote_delim", true};
  Attr<std::string> na_value{this, "na_value", ""};
  Attr<Ints> select_cols{this, "select_cols", {}};

  void contract(Contract& c) const override {
    if (c[field_delim].size() != 1) c.fail(field_delim, "is '{}', but must be one byte", excerpt(c[field_delim]));
    const Ints& selected = c[select_cols];
    if (!selected.empty() && (selected.size() != c.count(record_defaults) || selected[0] < 0 ||
                              std::ranges::adjacent_find(selected, std::greater_equal()) != selected.end())) {
      c.fail(select_cols, "is {}, but must be {} increasing column numbers", selected, c.count(record_defaults));
    }
    for (const Tensor* fallback : c.list(record_defaults)) {
      if (!kFieldTypes.has(fallback->dtype())) {
        throw_dtype_error(format("record_defaults holds {}, but may hold only {}", fallback->dtype(), kFieldTypes));
      }
      if (fallback->rank() > 1 || fallback->size() > 1) {
        c.fail(record_defaults, "holds the shape {}, but each must be one value or empty", fallback->dims());
      }
      c.set(output, c[records]);
    }
  }

  void decode(const Call& k, std::string_view record, int64_t row) const {
    Inputs fallbacks = k.list(record_defaults);
    const Ints& selected = k[select_cols];
    std::string_view missing = k[na_value];
    int64_t wanted = std::ssize(fallbacks), found = 0;
    std::string fault;  // a wrong number of fields is the likelier cause, so that is reported first
    CsvFields fields(record, row, k[field_delim][0], k[use_quote_delim]);
    for (int64_t number = 0; selected.empty() || found < wanted; ++number) {
      auto text = fields.next();
      if (!text) break;
      if (!selected.empty() && selected[found] != number) continue;
      int64_t i = found++;
      if (i >= wanted || !fault.empty()) continue;
      const Tensor& column = k.outputs[i];
      if (!text->empty() && *text != missing) {
        if (store(column, row, *text)) continue;
        fault = format("Field {} in record {} is not a valid {}: {}", i, row, column.dtype(), excerpt(*text));
      } else if (fallbacks[i]->size() == 0) {
        fault = format("Field {} is required but missing in record {}!", i, row);
      } else {
        copy_elements(column.dtype(), column.mutable_data() + row * size_of(column.dtype()), fallbacks[i]->data(), 1);
      }
    }
    if (found != wanted)
      invalid("Expect {} fields but have {} in record {}: '{}'", wanted, found, row, excerpt(record));
    if (!fault.empty()) invalid("{}", fault);
  }

  void cpu(Call& k) const override {
    for (int64_t i = 0; i < k.count(record_defaults); ++i) k.out(output, i);
    for_each_string(k[records], kStringCost * k.count(record_defaults),
                    [&](std::string_view record, int64_t row) { decode(k, record, row); });
  }
};
EF_OP(DecodeCSV);

}  // namespace
}  // namespace ef

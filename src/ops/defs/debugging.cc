// Checking and showing values as a program runs.
#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cstdio>
#include <cstring>
#include <limits>
#include <memory>

#include "core/scalar.h"
#include "ops/defs/elementwise.h"

namespace ef {
namespace {

bool holds(const Tensor& flags, bool flag) { return std::memchr(flags.data(), flag, flags.size()) != nullptr; }

struct CheckNumerics final : Op {
  explicit CheckNumerics(bool tells_signs) : Op(kOrdered), tells_signs(tells_signs) {}

  bool tells_signs;
  TypeAttr T{this, "T", kFloat};
  Input tensor{this, "tensor", T};
  Output output{this, "output", T};
  Attr<std::string> message{this, "message"};

  void contract(Contract& c) const override { c.set(output, c[tensor]); }
  void cpu(Call& k) const override {
    if (!holds(loops::evaluate(Formula::IsFinite, {k[tensor]}), false)) return k.set(output, k.take(tensor));
    invalid("{} : Tensor had {} values", k[message], faults(k[tensor]));
  }
  void gradient(Grad& g) const override {
    g.set(tensor, emit_all(*this, {g[output]}, {{"message", "The gradient is not finite. " + g[message]}})[0]);
  }

  std::string faults(const Tensor& values) const {
    auto has = [&](double x) {
      return holds(loops::evaluate(Formula::Equal, {values, loops::number(x, values.dtype())}), true);
    };
    bool below = has(-std::numeric_limits<double>::infinity()), above = has(std::numeric_limits<double>::infinity());
    std::vector<std::string_view> found;
    if (!tells_signs && (below || above)) found.emplace_back("Inf");
    if (tells_signs && below) found.emplace_back("-Inf");
    if (tells_signs && above) found.emplace_back("+Inf");
    if (holds(loops::evaluate(Formula::IsNan, {values}), true)) found.emplace_back("NaN");
    if (found.size() == 3) return format("{}, {}, and {}", found[0], found[1], found[2]);
    return found.size() == 2 ? format("{} and {}", found[0], found[1]) : std::string(found.at(0));
  }
};
EF_OP_AS(CheckNumerics, CheckNumerics(false));
EF_OP_AS(CheckNumericsV2, CheckNumerics(true));

// The digits that the type always keeps, or if they do not give the number back, as many as can matter.
template <class Float>
std::string float_text(Float value) {
  if (std::isnan(value)) return "nan";
  std::string text = format("{:.{}g}", value, std::numeric_limits<Float>::digits10);
  Float parsed = 0;
  std::from_chars(text.data(), text.data() + text.size(), parsed);
  return parsed == value ? text : format("{:.{}g}", value, std::numeric_limits<Float>::max_digits10);
}

std::string quoted(std::string_view text) {
  constexpr std::string_view kSpecial = "\n\r\t\"'\\", kEscapes = "nrt\"'\\";
  std::string result = "\"";
  for (char byte : text) {
    if (size_t at = kSpecial.find(byte); at != kSpecial.npos) {
      (result += '\\') += kEscapes[at];
    } else if (unsigned code = static_cast<unsigned char>(byte); code < ' ' || code == 127) {
      result += format("\\{:03o}", code);
    } else {
      result += byte;
    }
  }
  return result + '"';
}

// A tensor as nested brackets, with `edge` items at each end of an axis; all of them if it is negative.
class Summary {
 public:
  Summary(const Tensor& tensor, int64_t edge) : tensor_(loops::widen(tensor)), edge_(edge) {}

  std::string text() && {
    if (kHandle.has(tensor_.dtype())) return format("<{}>", tensor_.dtype());
    if (tensor_.size() == 0) return "[]";
    add(0, 0);
    return std::move(text_);
  }

 private:
  // Adds slice number `slice` of those that the first `axis` axes cut the tensor into.
  void add(int64_t axis, int64_t slice) {
    if (axis == tensor_.rank()) return add_element(slice);
    int64_t size = tensor_.dims()[axis], inner = tensor_.rank() - axis - 1;
    std::string gap = inner ? std::string(inner, '\n') + std::string(axis + 1, ' ') : " ";
    text_ += '[';
    for (int64_t i = 0; i < size; ++i) {
      if (i > 0) text_ += gap;
      if (i == edge_ && i < size - edge_) {
        text_ += "...";
        i = size - edge_ - 1;
      } else {
        add(axis + 1, slice * size + i);
      }
    }
    text_ += ']';
  }

  void add_element(int64_t index) {
    dispatch<(kPlain | kString) - kHalves>(tensor_.dtype(), [&]<class T>() {
      const T& value = tensor_.data<T>()[index];
      if constexpr (std::is_same_v<T, std::string>) {
        text_ += quoted(value);
      } else if constexpr (is_complex<T>) {
        text_ += format("({},{})", float_text(value.real()), float_text(value.imag()));
      } else if constexpr (std::is_floating_point_v<T>) {
        text_ += float_text(value);
      } else {
        text_ += std::to_string(value);
      }
    });
  }

  Tensor tensor_;
  int64_t edge_;
  std::string text_;
};

struct StringFormat final : Op {
  StringFormat() : Op(kNoGradient) {}

  Attr<DTypes> T{this, "T"};
  InputList items{this, "inputs", T};
  Output output{this, "output", DType::String};
  Attr<std::string> pattern{this, "template", "%s"}, placeholder{this, "placeholder", "%s"};
  Attr<int64_t> summarize{this, "summarize", 3};

  // The text around the placeholders.
  std::vector<std::string_view> pieces(const Site& site) const {
    std::string_view rest = site[pattern], mark = site[placeholder];
    std::vector<std::string_view> found;
    for (size_t at; !mark.empty() && (at = rest.find(mark)) != rest.npos; rest.remove_prefix(at + mark.size())) {
      found.push_back(rest.substr(0, at));
    }
    found.push_back(rest);
    return found;
  }

  void contract(Contract& c) const override {
    int64_t places = std::ssize(pieces(c)) - 1;
    if (places != c.count(items))
      c.fail(pattern, "has {} placeholders, but there are {} inputs", places, c.count(items));
    c.set(output, {});
  }
  void cpu(Call& k) const override {
    std::vector<std::string_view> around = pieces(k);
    std::string text(around[0]);
    for (int64_t i = 0; i < k.count(items); ++i)
      (text += Summary(k.input(items, i), k[summarize]).text()) += around[i + 1];
    k.set(output, Tensor::scalar(std::move(text)));
  }
};
EF_OP(StringFormat);

void write_text(std::FILE* stream, const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stream) == text.size() && std::fflush(stream) == 0) return;
  fail(Code::Unavailable, "could not write: {}", std::strerror(errno));
}

struct Print : Op {
  Print() : Op(kOrdered | kNoGradient) {}

  Input input{this, "input", DType::String};
  Attr<std::string> output_stream{this, "output_stream", "stderr"}, end{this, "end", "\n"};

  void contract(Contract& c) const override { c.require_scalar(input); }
  std::string line(const Call& k) const { return *k[input].data<std::string>() + k[end]; }
};

// A model file can hold this op, so it never writes to a file.
struct PrintV2 final : Print {
  void contract(Contract& c) const override {
    Print::contract(c);
    std::string_view stream = c[output_stream];
    if (stream.starts_with("file://")) ef::fail(Code::PermissionDenied, "only tf.print may write to a file");
    constexpr std::string_view kStreams[] = {"stdout", "stderr", "log(info)", "log(warning)", "log(error)"};
    if (std::ranges::count(kStreams, stream) > 0) return;
    c.fail(output_stream, "is '{}', but must be stdout, stderr, log(info), log(warning) or log(error)", stream);
  }
  void cpu(Call& k) const override { write_text(k[output_stream] == "stdout" ? stdout : stderr, line(k)); }
};
EF_OP(PrintV2);

// TensorFlow 1's Print: an identity that shows `data` on its node's first runs, or on all if first_n is negative.
struct PrintInPassing final : Op {
  PrintInPassing() : Op(kNeverFolded) {}

  TypeAttr T{this, "T", kAny};
  Attr<DTypes> U{this, "U"};
  Input input{this, "input", T};
  InputList data{this, "data", U};
  Output output{this, "output", T};
  Attr<std::string> message{this, "message", ""};
  Attr<int64_t> first_n{this, "first_n", -1}, summarize{this, "summarize", 3};
  Attr<Tensor> runs{this, "_runs", Tensor()};

  void instantiate(Attrs& values) const override {
    if (!values[runs.slot].as<Tensor>()) values[runs.slot] = Tensor::scalar(int64_t{0});
  }
  void contract(Contract& c) const override { c.set_like(output, c.input(input)); }
  void cpu(Call& k) const override {
    k.set(output, k[input]);
    int64_t earlier = k[runs] ? std::atomic_ref(*k[runs].mutable_data<int64_t>())++ : 0;
    if (k[first_n] >= 0 && earlier >= k[first_n]) return;
    std::string line = k[message];
    for (const Tensor* item : k.list(data)) line += Summary(item->view({item->size()}), k[summarize]).text();
    write_text(stderr, line + '\n');
  }
  void gradient(Grad& g) const override { g.pass(input, output); }
};
EF_OP_AS(Print, PrintInPassing);

// Appends to the file at the path `output_stream`. Loaders refuse it, as they do all of evenflow's own ops.
struct PrintToFile final : Print {
  void cpu(Call& k) const override {
    const std::string& path = k[output_stream];
    if (path.find('\0') != path.npos) k.fail(output_stream, "holds a null byte, but must be a path");
    std::unique_ptr<std::FILE, int (*)(std::FILE*)> file(std::fopen(path.c_str(), "ae"), std::fclose);
    if (!file) fail(errno == ENOENT ? Code::NotFound : Code::PermissionDenied, "{}: {}", path, std::strerror(errno));
    write_text(file.get(), line(k));
  }
};
EF_OP_AS(_PrintToFile, PrintToFile);

}  // namespace
}  // namespace ef

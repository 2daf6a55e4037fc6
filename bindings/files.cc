// Files, and the descriptors of the protocol buffers.
#include <nanobind/stl/string.h>

#include "core/mutex.h"
#include "io/protos.h"
#include "io/records.h"
#include "python.h"

namespace ef::python {
namespace {

nb::list to_list(const std::vector<std::string>& texts) {
  nb::list list;
  for (const std::string& text : texts) list.append(to_bytes(text));
  return list;
}

struct RecordWriter {
  // Only work on this many bytes pays for releasing the GIL.
  static constexpr size_t kLong = 4096;

  template <class Use>
  void locked(size_t bytes, const Use& use) {
    Running running;
    if (bytes >= kLong) before_long_work();
    Lock lock(mutex);
    use();
  }

  io::TFRecordWriter writer;
  Mutex mutex;
};

void bind_records(nb::module_& module) {
  nb::class_<RecordWriter>(module, "TFRecordWriter")
      .def("__init__",
           [](RecordWriter* self, const nb::bytes& path, const std::string& compression, int level, int window_bits,
              int memory_level, int strategy) {
             io::DeflateOptions options{level, window_bits, memory_level, strategy};
             new (self) RecordWriter{io::TFRecordWriter(text_of(path), io::compression_named(compression), options)};
           })
      .def("write",
           [](RecordWriter& self, nb::handle record) {
             if (!is_text(record)) raise(PyExc_TypeError, "a record must be bytes or str, not {}", brief(record));
             std::string_view bytes = text_of(record);
             self.locked(bytes.size(), [&] { self.writer.write(bytes); });
           })
      .def("flush", [](RecordWriter& self) { self.locked(RecordWriter::kLong, [&] { self.writer.flush(); }); })
      .def("close", [](RecordWriter& self) { self.locked(RecordWriter::kLong, [&] { self.writer.close(); }); });
  nb::class_<io::TFRecordReader>(module, "TFRecordReader")
      .def("__init__",
           [](io::TFRecordReader* self, const nb::bytes& path, const std::string& compression) {
             new (self) io::TFRecordReader(text_of(path), io::compression_named(compression));
           })
      .def("next", [](io::TFRecordReader& self) -> nb::object {
        auto record = self.next();
        return record ? nb::object(to_bytes(*record)) : nb::none();
      });
}

}  // namespace

void bind_files(nb::module_& module) {
  bind_records(module);
  module.def("local_path", [](const nb::bytes& name) { return to_bytes(io::local_path(text_of(name))); });
  module.def("fail_on", [](const nb::bytes& path, int number) { io::fail_on(text_of(path), number); });
  module.def("matching_paths", [](const nb::bytes& pattern) {
    std::string_view text = text_of(pattern);
    return to_list([&] {
      Running running;
      before_long_work();
      return io::matching_paths(text);
    }());
  });
  module.def("copy_file", [](const nb::bytes& from, const nb::bytes& to) {
    std::string_view source = text_of(from), target = text_of(to);
    Running running;
    before_long_work();
    io::copy_file(source, target);
  });
  module.def("descriptors_for", [](const std::string& name) { return to_list(io::descriptors_for(name)); });
}

}  // namespace ef::python

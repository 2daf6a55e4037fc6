#include "mutator.h"

#include <algorithm>
#include <random>

#include "harness.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

namespace ef::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr int64_t kExtremes[] = {INT64_MIN, INT32_MIN, -2, -1,   0,         1,         2,        3,
                                 7,         20,        21, 1000, INT32_MAX, 1LL << 40, INT64_MAX};

// One value of a field. `index` is -1 unless the field is repeated.
struct Place {
  Message* owner;
  const FieldDescriptor* field;
  int index;

  const google::protobuf::Reflection& access() const { return *owner->GetReflection(); }
  Message* message() const {
    return index < 0 ? access().MutableMessage(owner, field) : access().MutableRepeatedMessage(owner, field, index);
  }
  std::string text() const {
    return index < 0 ? access().GetString(*owner, field) : access().GetRepeatedString(*owner, field, index);
  }
};

void add_places(Message& message, std::vector<Place>& places) {
  std::vector<const FieldDescriptor*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const FieldDescriptor* field : fields) {
    int count = field->is_repeated() ? message.GetReflection()->FieldSize(message, field) : 0;
    for (int index = count > 0 ? 0 : -1; index < count; ++index) {
      Place place = places.emplace_back(Place{&message, field, index});
      if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) add_places(*place.message(), places);
    }
  }
}

void change(const Place& place, const Place& donor, std::minstd_rand& random) {
  const auto& [owner, field, index] = place;
  const auto& access = place.access();
  int64_t number = kExtremes[random() % std::size(kExtremes)];
  bool adds = index >= 0 && random() % 3 == 0;
  if (random() % 5 == 0) {
    if (index < 0) return access.ClearField(owner, field);
    access.SwapElements(owner, field, index, access.FieldSize(*owner, field) - 1);
    return access.RemoveLast(owner, field);
  }
  if (field->cpp_type() == FieldDescriptor::CPPTYPE_MESSAGE) {
    std::string copy = donor.message()->SerializeAsString();  // one may be inside the other
    (adds ? access.AddMessage(owner, field) : place.message())->ParseFromString(copy);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_STRING) {
    adds         ? access.AddString(owner, field, donor.text())
    : index >= 0 ? access.SetRepeatedString(owner, field, index, donor.text())
                 : access.SetString(owner, field, donor.text());
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_INT64) {
    index < 0 ? access.SetInt64(owner, field, number) : access.SetRepeatedInt64(owner, field, index, number);
  } else if (auto narrow = static_cast<int32_t>(number); field->cpp_type() == FieldDescriptor::CPPTYPE_INT32) {
    index < 0 ? access.SetInt32(owner, field, narrow) : access.SetRepeatedInt32(owner, field, index, narrow);
  } else if (field->cpp_type() == FieldDescriptor::CPPTYPE_ENUM) {
    index < 0 ? access.SetEnumValue(owner, field, narrow) : access.SetRepeatedEnumValue(owner, field, index, narrow);
  }
}

}  // namespace

size_t mutate(Message& message, uint8_t* data, size_t size, size_t room, unsigned seed) {
  std::minstd_rand random(seed);
  std::string_view input(reinterpret_cast<char*>(data), size), first = input.substr(0, input.find(kFileBoundary));
  std::vector<Place> places, alike;
  if (random() % 4 != 0 && message.ParseFromString(std::string(first))) add_places(message, places);
  if (places.empty()) return LLVMFuzzerMutate(data, size, room);
  Place place = places[random() % places.size()];
  std::ranges::copy_if(places, std::back_inserter(alike), [&](const Place& each) { return each.field == place.field; });
  change(place, alike[random() % alike.size()], random);
  std::string changed = message.SerializeAsString().append(input.substr(first.size()));
  return changed.size() > room ? size : std::ranges::copy(changed, data).out - data;
}

}  // namespace ef::fuzz

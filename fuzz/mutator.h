#pragma once

#include <google/protobuf/message.h>

namespace ef::fuzz {

// A custom mutator for inputs that start with a serialised `message`. Changed bytes seldom parse, and a changed name
// seldom names anything, so it mostly changes one field: to an extreme, or to what that field holds elsewhere.
size_t mutate(google::protobuf::Message& message, uint8_t* data, size_t size, size_t room, unsigned seed);

}  // namespace ef::fuzz

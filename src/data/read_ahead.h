// Producing elements on other threads, ahead of the consumer and in order.
//
// Handing an element over costs more than making a cheap one, so the work is timed, and stays on the consumer's thread
// until it proves slow. Threads are never joined, since they may be waiting for the host's lock: each shares ownership
// of what it uses, and stops at its next check for interrupts.
#pragma once

#include <functional>

#include "data/crew.h"

namespace ef::data {

// Changes an element in place, on any thread. False ends the sequence.
using Transform = std::function<bool(Element&)>;

// The elements of `input`, each put through `transform` if there is one.
IteratorPtr read_ahead(Origin origin, IteratorPtr input, Ref<Crew> crew, Transform transform = {});

// For a host that is about to shut down. Cancels what threads are making, and waits a little for them to let go of it.
// Iterators then work without threads.
void dismiss_threads();

}  // namespace ef::data

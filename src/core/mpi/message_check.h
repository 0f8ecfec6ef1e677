// Tells whether a message between processes arrived, for a transport that does not say.
//
// A failed transfer leaves whole stretches of its buffer unwritten. So it is enough to look at the ends of a message
// and a few bytes of every page, which costs little beside the transfer. Guarding single bits is left to the network.
#pragma once

#include "base/span.h"

namespace zf::mpi {

// A hash of the bytes that are looked at. It has 53 bits, so a double holds it.
uint64_t message_digest(Span<const char> message);

// Overwrites the bytes that are looked at, so that what a buffer held before cannot pass for the message.
void mark_unfilled(Span<char> buffer);

}  // namespace zf::mpi

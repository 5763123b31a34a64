// Ends a check that outgrows --max-memory. The judges refuse what they can
// foresee, and this catches the rest.

#ifndef CLI_MEMORY_LIMIT_H_
#define CLI_MEMORY_LIMIT_H_

#include <csignal>
#include <cstdint>

namespace hlocheck {

inline constexpr int kOutOfMemorySignal = SIGUSR1;

// From now on, if this process or a fork of it is about to hold more, this
// process gets that signal, whose handler must end it.
void LimitMemory(int64_t bytes);
void LiftMemoryLimit();

}  // namespace hlocheck

#endif  // CLI_MEMORY_LIMIT_H_

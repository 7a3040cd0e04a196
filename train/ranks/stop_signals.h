#pragma once

namespace kronika::train {

/// From now on SIGTERM, SIGINT and SIGUSR1 do not end the process, but are noted.
void catch_stop_signals();
/// The last of them to arrive, or 0.
int caught_stop_signal();

}  // namespace kronika::train

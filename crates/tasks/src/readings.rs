//! A project has one digest for each list of exclusions, and bad news about one is about them all.

use mcp_probe_attest::launch_of;
use mcp_probe_gate::attested_readings;
use mcp_probe_probe::Declaration;
use mcp_probe_store::Home;

/// Links a project's digests right after a receipt is stored, while its files are still as probed.
pub(crate) fn link(home: &Home, server: &Declaration) {
    // The next verdict tries again, and says what is wrong.
    let _ = launch_of(server).map(|launch| attested_readings(home, &launch));
}

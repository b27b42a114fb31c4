//! Every limit on size and count, each with its reason. `docs/limits.md` lists them for users.

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

/// One MCP message during a probe; the largest real catalogs are under 1 MiB.
pub const MESSAGE_BYTES: usize = 32 * MIB;
/// One message through the guard, where a call may return a whole file.
pub const GUARDED_MESSAGE_BYTES: usize = 256 * MIB;
/// Arrays and objects inside one another; deeper input could exhaust the stack.
pub const NESTING: usize = 128;
/// Items in one list of tools, prompts or resources.
pub const LIST_ITEMS: usize = 10_000;
/// Pages in one list, so that a server that pages for ever fails.
pub const LIST_PAGES: usize = 1_000;
/// The end of a server's stderr that is kept; the cause of a crash is at the end.
pub const STDERR_BYTES: usize = 64 * KIB;
/// One receipt, which holds a whole catalog and a whole lock.
pub const RECEIPT_BYTES: usize = 16 * MIB;
/// A file of several receipts.
pub const RECEIPT_FILE_BYTES: usize = 4 * RECEIPT_BYTES;
/// JSON values in a bundle or its statement. Each takes far more memory than its text; a lock of
/// 1,000 packages has about 10,000.
pub const RECEIPT_VALUES: usize = 500_000;
/// Malformed receipts of one file that get a reason each, since a reason outweighs a line of junk.
pub const REPORTED_BAD_RECEIPTS: usize = 100;
/// A registry's provenance of one release; a real one is about 15 KiB.
pub const PROVENANCE_BYTES: usize = MIB;
/// A PEM key; a real one is under 200 bytes.
pub const KEY_BYTES: usize = 64 * KIB;
/// A file that a person edits: a policy, a config or a sidecar.
pub const SETTINGS_BYTES: usize = 8 * MIB;
/// One package or project tree, unpacked.
pub const PACKAGE_BYTES: u64 = 2 * 1024 * MIB as u64;
/// Files in one package or project tree.
pub const PACKAGE_FILES: usize = 500_000;
/// How far ahead of our clock a signer's clock may run.
pub const CLOCK_SKEW_SECONDS: u64 = 5 * 60;

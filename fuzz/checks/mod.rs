//! What must hold for any input, one module for each fuzz target.
//!
//! Each `check` panics when an invariant breaks, and says whether the input got as far as the
//! invariant that matters most. `tests/tests/fuzz` runs them on every seed.

pub mod advisory;
pub mod bundle;
#[cfg(target_os = "linux")]
pub mod dns;
pub mod guard;
pub mod launch;
pub mod permissions;
pub mod provenance;
pub mod redaction;

/// Written apart from the product's own list, which is longer.
fn assert_printable(line: &str) {
    let hides = |c: char| {
        c.is_control()
            || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
            || matches!(c, '\u{feff}' | '\u{e0000}'..='\u{e007f}')
    };
    assert!(!line.contains(hides), "an invisible character is in {line:?}");
}

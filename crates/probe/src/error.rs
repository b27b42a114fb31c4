//! The one error of this crate.

/// Why a contract cannot be used. It quotes no value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] mcp_probe_files::Error),
    /// One problem a line. Under a problem in a file stands that line of it, with its values masked.
    #[error("{0}")]
    Invalid(String),
}

impl Error {
    /// The problems without the lines that they point at, for a report.
    pub fn on_one_line(&self) -> String {
        let is_excerpt = |line: &str| {
            let margin = line.strip_prefix(' ').unwrap_or_default();
            margin
                .trim_start_matches(|c: char| c == ' ' || c.is_ascii_digit())
                .starts_with(['|', ':'])
        };
        self.to_string().lines().filter(|line| !is_excerpt(line)).collect::<Vec<_>>().join("; ")
    }
}

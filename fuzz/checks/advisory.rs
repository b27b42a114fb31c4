//! Any bytes as an OSV record: what is shown is printable, and it affects only packages that it is filed under.

use mcp_probe_receipt::{Advisory, Literal};

use super::assert_printable;

const VERSIONS: [&str; 7] =
    ["0", "1.0.0", "1.2.0-beta.1", "2.0.0+build", "1!2.0.post1", "1.0rc1", "x"];

pub fn check(input: &[u8]) -> bool {
    let Ok(Some(advisory)) = Advisory::parse(input) else { return false };
    assert_printable(&advisory.to_string());
    let packages = Vec::from_iter(advisory.packages());
    let mut affects_any = false;
    for package in
        packages.iter().copied().take(8).chain(["pkg:npm/bystander", "pkg:pypi/bystander"])
    {
        for release in VERSIONS.map(|version| Literal::new(format!("{package}@{version}"))) {
            if advisory.affects(&release) {
                // The store's index would miss it otherwise.
                assert!(
                    packages.iter().any(|filed| release.raw().starts_with(filed)),
                    "{release} is not filed"
                );
                affects_any = true;
            }
        }
    }
    affects_any
}

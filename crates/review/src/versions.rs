//! The order of a package's releases.

use std::cmp::Ordering;

use mcp_probe_receipt::{Literal, Purl, Version};

/// Orders two subjects' names by version, older first. Names with no version that can be read are equal.
pub fn compare_versions(a: &Literal, b: &Literal) -> Ordering {
    version(a).cmp(&version(b))
}

fn version(name: &Literal) -> Option<Version> {
    Purl::parse(name.raw())?.version()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_sort_as_their_registry_sorts_them() {
        for (package, versions) in [
            ("pkg:npm/@a/b", ["next", "1.9.0", "1.10.0-rc.1", "1.10.0"]),
            ("pkg:pypi/a", ["1.9", "1.10rc1", "1.10", "1.10.post1"]),
        ] {
            let names = versions.map(|version| Literal::new(format!("{package}@{version}")));
            assert!(names.is_sorted_by(|a, b| compare_versions(a, b).is_lt()), "{names:?}");
        }
    }
}

//! `bunx` and `bun x`. npm installs the package and Node runs it, so `--bun` is not known.

use super::{launcher::Launcher, npx};
use crate::{
    error::Result,
    process::{
        names,
        words::{Flags, Words},
    },
    spec::Form,
};

pub(super) const BUN: Launcher =
    Launcher { is_called: |name| matches!(name, "bun" | "bunx"), read };

const FLAGS: Flags = Flags {
    launcher: "bunx",
    switches: "-y --yes --silent --verbose",
    valued: "-p --package",
    clusters: false,
};

fn read(program: &str, words: &mut Words) -> Result<Form> {
    if names::of_program(program) == "bun" && !words.skip("x") {
        return Err(names::not_a_subject("bun"));
    }
    let flags = words.flags(&FLAGS)?;
    npx::request("", &flags, words.operand("bunx", "package")?)
}

//! The files of `serve --export` and `serve --import`. Both stream, since a database can outgrow memory.

use std::{
    fs::{self, File},
    io::{self, BufRead as _, BufReader, Read as _},
    path::Path,
};

use anyhow::{Context as _, Result};
use mcp_probe_receipt::{Bundle, Reason, limits};

use crate::lookup;

/// Has `write` fill the file at `path`. If that fails, the last good export is left.
pub async fn write<T>(path: &Path, write: impl AsyncFnOnce(&File) -> Result<T>) -> Result<T> {
    let unwritable = || format!("{} cannot be written", path.display());
    if fs::metadata(path).is_ok_and(|metadata| !metadata.is_file()) {
        return write(&File::create(path).with_context(unwritable)?).await;
    }
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    let directory = target.parent().unwrap_or(Path::new("."));
    let staged = tempfile::NamedTempFile::new_in(directory).with_context(unwritable)?;
    let written = write(staged.as_file()).await?;
    staged.as_file().sync_all().with_context(unwritable)?;
    staged.persist(&target).with_context(unwritable)?;
    Ok(written)
}

/// The receipts in `path`. An error that ends them early is left in `fault`.
pub fn read<'a>(
    path: &'a Path,
    fault: &'a mut Option<anyhow::Error>,
) -> Result<Box<dyn Iterator<Item = Result<Bundle, Reason>> + 'a>> {
    let unreadable = move || format!("{} cannot be read", path.display());
    let metadata = fs::metadata(path).with_context(unreadable)?;
    let whole = 1..=limits::RECEIPT_FILE_BYTES as u64;
    if metadata.is_file() && whole.contains(&metadata.len()) {
        return Ok(Box::new(lookup::read_file(path)?.into_iter()));
    }
    let mut reader = BufReader::new(File::open(path).with_context(unreadable)?);
    let next = move || {
        next_bundle(&mut reader)
            .with_context(unreadable)
            .map_err(|error| *fault = Some(error))
            .ok()?
    };
    Ok(Box::new(std::iter::from_fn(next).fuse()))
}

/// Holds no more of a line than a receipt can be.
fn next_bundle(reader: &mut BufReader<File>) -> io::Result<Option<Result<Bundle, Reason>>> {
    loop {
        let mut line = Vec::new();
        if reader.take(limits::RECEIPT_BYTES as u64 + 8).read_until(b'\n', &mut line)? == 0 {
            return Ok(None);
        }
        if !line.ends_with(b"\n") {
            reader.skip_until(b'\n')?;
        }
        let text = String::from_utf8_lossy(&line);
        if !text.trim().is_empty() {
            return Ok(Some(Bundle::parse(text.trim_start_matches('\u{feff}'))));
        }
    }
}

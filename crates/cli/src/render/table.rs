//! The one printer of aligned columns.

use unicode_width::UnicodeWidthStr as _;

/// One long name should not push every other row off the screen.
const WIDEST_COLUMN: usize = 70;

/// Pads each cell to its column, gap included. A row's last cell runs on, and widens nothing.
pub(super) fn aligned(rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
    let mut widths = vec![0; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (_, cells) in rows.iter().filter_map(|row| row.split_last()) {
        for (width, cell) in widths.iter_mut().zip(cells) {
            *width = cell.width().min(WIDEST_COLUMN).max(*width);
        }
    }
    let pad = |mut row: Vec<String>| {
        let padded = row.len().saturating_sub(1);
        for (cell, width) in row.iter_mut().zip(&widths).take(padded) {
            cell.push_str(&" ".repeat(width.saturating_sub(cell.width()) + 2));
        }
        row
    };
    rows.into_iter().map(pad).collect()
}

/// The line of headings and the other lines, unless there are no rows.
pub(super) fn lines<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Option<(String, Vec<String>)> {
    let rows = [headings.map(String::from)].into_iter().chain(rows).map(Vec::from).collect();
    let mut lines = aligned(rows).into_iter().map(|cells| cells.concat().trim_end().to_owned());
    Some((lines.next()?, Vec::from_iter(lines))).filter(|(_, rows)| !rows.is_empty())
}

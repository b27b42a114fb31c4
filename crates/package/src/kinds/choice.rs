//! Which attested releases a tag may mean, best first. No registry is asked.

use std::{cmp::Reverse, collections::BTreeSet};

use mcp_probe_receipt::AttestedRelease;

pub(crate) const LATEST: &str = "latest";

/// How a launch names its release.
#[derive(Clone, Copy)]
pub(crate) enum Asked<'a> {
    /// By a version or a range, which the caller has applied.
    Versions,
    /// By the package's name alone.
    Nothing,
    Tag(&'a str),
}

/// A release that the launch's name and range allow.
pub(crate) struct Offer<'a> {
    pub(crate) release: &'a AttestedRelease<'a>,
    pub(crate) is_stable: bool,
}

/// `offers` come newest version first, and stable ones before all others.
pub(crate) fn choose<'a>(asked: Asked<'_>, offers: Vec<Offer<'a>>) -> Vec<Offer<'a>> {
    let tag = match asked {
        Asked::Versions => return offers,
        Asked::Nothing => LATEST,
        Asked::Tag(tag) => tag,
    };
    let Some(newest) = offers.iter().filter_map(|offer| offer.release.tagged_at(tag)).max() else {
        return if tag == LATEST { presumed_latest(offers) } else { sole_unrecorded(offers) };
    };
    // With no tag written, a stable release that was attested since then counts as the newer word.
    let leader = offers.iter().position(|offer| offer.release.tagged_at(tag) == Some(newest));
    let is_untagged = |offer: &Offer<'_>| offer.release.tags.as_ref().is_none_or(Vec::is_empty);
    let place = |(index, offer): (usize, &Offer<'_>)| match offer.release.tagged_at(tag) {
        Some(time) => Some((1, Reverse(Some(time)))),
        None if matches!(asked, Asked::Tag(_)) || !offer.is_stable || !is_untagged(offer) => None,
        None if Some(index) < leader && offer.release.statement.time() > newest => {
            Some((0, Reverse(None)))
        }
        None => (Some(index) > leader).then_some((2, Reverse(None))),
    };
    let places: Vec<_> = offers.iter().enumerate().map(place).collect();
    let mut placed: Vec<_> =
        places.into_iter().zip(offers).filter_map(|(p, o)| Some((p?, o))).collect();
    placed.sort_by_key(|(place, _)| *place);
    placed.into_iter().map(|(_, offer)| offer).collect()
}

/// The stable releases. A package with none may have a pre-release as its latest.
fn presumed_latest(mut offers: Vec<Offer<'_>>) -> Vec<Offer<'_>> {
    let has_stable = offers.iter().any(|offer| offer.is_stable);
    offers.retain(|offer| match has_stable {
        true => offer.is_stable,
        false => offer.release.tags.as_ref().is_none_or(Vec::is_empty),
    });
    offers
}

/// Receipts of 0.1.0 do not say which tag they were made under. That is no doubt if all are for one release.
fn sole_unrecorded(mut offers: Vec<Offer<'_>>) -> Vec<Offer<'_>> {
    offers.retain(|offer| offer.release.tags.is_none());
    let releases: BTreeSet<_> = offers.iter().map(|offer| &offer.release.statement.name).collect();
    if releases.len() == 1 { offers } else { Vec::new() }
}

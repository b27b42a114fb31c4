//! One policy file, checked, with its keys loaded.

use std::{
    fmt::Write as _,
    path::{self, Path, PathBuf},
};

use mcp_probe_files as files;
use mcp_probe_receipt::{
    Binding, Demands, Denied, DeniedName, OnDrift, Pattern, Rule, Span, TrustedSigner,
    keyless::{IdentityFields, IdentityRule},
    limits,
};
use toml::Spanned;

use super::{
    read_public_key,
    syntax::{Signer, Source, Trust},
};
use crate::Error;

#[derive(Default)]
pub(super) struct Layer {
    /// `None` when there is no such file.
    pub(super) path: Option<PathBuf>,
    pub(super) locked: bool,
    pub(super) sources: Vec<String>,
    pub(super) trusted_root: Option<PathBuf>,
    pub(super) terms: Terms,
    pub(super) entries: Vec<Entry>,
    /// These two hold for the whole file, wherever in it they stand.
    pub(super) deny: Vec<Denied>,
    pub(super) max_source_age: Option<Span>,
    /// Lines that have no effect.
    pub(super) warnings: Vec<String>,
    /// The text and the ids of its keys.
    pub(super) fingerprint: String,
}

pub(super) struct Entry {
    pub(super) rule: Rule,
    pub(super) terms: Terms,
}

/// The demands that one table makes.
#[derive(Default)]
pub(super) struct Terms {
    pub(super) max_age: Option<Span>,
    pub(super) allow_warn: Vec<String>,
    pub(super) require_contract: bool,
    pub(super) require_confinement: bool,
    pub(super) bindings: Option<Vec<Binding>>,
    pub(super) forbid_tools: Vec<String>,
    pub(super) only_probed_tools: bool,
    pub(super) on_drift: OnDrift,
}

impl Terms {
    /// Applies the terms that can only tighten.
    pub(super) fn restrict(&self, demands: &mut Demands) {
        demands.require_contract |= self.require_contract;
        demands.require_confinement |= self.require_confinement;
        demands.only_probed_tools |= self.only_probed_tools;
        demands.on_drift = demands.on_drift.max(self.on_drift);
        demands.forbid_tools.extend(self.forbid_tools.iter().map(Pattern::new));
        if let Some(allowed) = &self.bindings {
            demands
                .bindings
                .get_or_insert_with(|| allowed.clone())
                .retain(|binding| allowed.contains(binding));
        }
    }
}

impl Layer {
    pub(super) fn read_if_present(path: &Path) -> Result<Self, Error> {
        match Self::read(path) {
            // A link to nowhere is a policy that was meant to be there.
            Err(Error::File(error)) if error.is_missing() && !path.is_symlink() => {
                Ok(Self::default())
            }
            other => other,
        }
    }

    pub(super) fn read(path: &Path) -> Result<Self, Error> {
        Self::parse(Source { path, text: &files::read_text(path, limits::SETTINGS_BYTES)?.text })
    }

    pub(super) fn parse(source: Source<'_>) -> Result<Self, Error> {
        let top = source.parse()?;
        let mut layer = Self {
            path: Some(source.path.to_owned()),
            locked: top.locked,
            sources: top.sources.iter().map(|place| source_location(source, place)).collect(),
            trusted_root: top.trusted_root.as_deref().map(|file| beside(source, file)),
            terms: top.terms(),
            entries: top
                .trust
                .iter()
                .map(|trust| entry(source, trust))
                .collect::<Result<_, _>>()?,
            deny: Vec::new(),
            warnings: Vec::new(),
            max_source_age: top
                .trust
                .iter()
                .map(|t| t.max_source_age)
                .chain([top.max_source_age])
                .flatten()
                .min(),
            fingerprint: source.text.replace("\r\n", "\n"),
        };
        for item in top.deny.iter().chain(top.trust.iter().flat_map(|trust| &trust.deny)) {
            let text = item.get_ref();
            let denied = denied(source, text).map_err(|why| source.error(item.span(), why))?;
            if let Denied::Name(name) = &denied {
                let path = source.path.display();
                let warning =
                    |flaw| format!("{path}: the deny entry `{text}` can match nothing: {flaw}");
                layer.warnings.extend(name.flaw().map(warning));
            }
            layer.deny.push(denied);
        }
        for signer in layer.entries.iter().flat_map(|entry| &entry.rule.signers) {
            if let TrustedSigner::Key { key, .. } = signer {
                let _ = write!(layer.fingerprint, "\0{}", key.id());
            }
        }
        Ok(layer)
    }
}

fn entry(source: Source<'_>, trust: &Trust) -> Result<Entry, Error> {
    let packages = each(source, &trust.packages, "packages", |text| package_pattern(text))?;
    let signers = each(source, &trust.signers, "signers", |signer| trusted_signer(source, signer))?;
    let mut rule = Rule::new(packages, signers);
    if let Some(threshold) = &trust.threshold {
        rule.threshold = *threshold.get_ref();
        if !(1..=rule.signers.len()).contains(&rule.threshold) {
            let message = format!(
                "`threshold` must be from 1 to the number of signers, {}",
                rule.signers.len()
            );
            return Err(source.error(threshold.span(), message));
        }
    }
    Ok(Entry { rule, terms: trust.terms() })
}

/// Converts a list that must not be empty.
fn each<T, U>(
    source: Source<'_>,
    list: &Spanned<Vec<Spanned<T>>>,
    key: &str,
    convert: impl Fn(&T) -> Result<U, String>,
) -> Result<Vec<U>, Error> {
    if list.get_ref().is_empty() {
        return Err(
            source.error(list.span(), format!("`{key}` is empty; fill it, or remove the entry"))
        );
    }
    let items = list.get_ref().iter();
    items
        .map(|item| convert(item.get_ref()).map_err(|why| source.error(item.span(), why)))
        .collect()
}

fn package_pattern(text: &str) -> Result<Pattern, String> {
    const STARTS: [&str; 5] = ["pkg:", "tree:", "file:", "https://", "http://"];
    if text == "*" || STARTS.iter().any(|start| text.starts_with(start)) {
        return Ok(Pattern::new(text));
    }
    Err(format!(
        "`{text}` names no subject; write pkg:npm/NAME, pkg:pypi/NAME, tree:NAME, file:NAME, a URL, or *"
    ))
}

fn trusted_signer(source: Source<'_>, signer: &Signer) -> Result<TrustedSigner, String> {
    let Signer { key, issuer, identity, repository, workflow, git_ref } = signer;
    let is_keyless =
        [issuer, identity, repository, workflow, git_ref].iter().any(|field| field.is_some());
    match key {
        Some(_) if is_keyless => {
            Err("a signer is either a key or a keyless identity; list the two apart".into())
        }
        Some(file) => {
            let (key, label) =
                read_public_key(&beside(source, file)).map_err(|error| error.to_string())?;
            Ok(TrustedSigner::Key { key, label })
        }
        None => {
            let mut fields = IdentityFields::default();
            fields.issuer.clone_from(issuer);
            fields.identity.clone_from(identity);
            fields.repository.clone_from(repository);
            fields.workflow.clone_from(workflow);
            fields.git_ref.clone_from(git_ref);
            IdentityRule::new(fields).map(TrustedSigner::Keyless)
        }
    }
}

fn denied(source: Source<'_>, text: &str) -> Result<Denied, String> {
    match text.split_once(':').map(|(kind, _)| kind) {
        Some("sha256" | "sha512") => text.parse().map(Denied::Digest),
        Some("ed25519") => text.parse().map(Denied::Key),
        Some("pkg" | "tree" | "file" | "https" | "http") => {
            Ok(Denied::Name(Box::new(DeniedName::new(text))))
        }
        _ if text.ends_with(".pub") || text.ends_with(".pem") => {
            let (key, _) =
                read_public_key(&beside(source, text)).map_err(|error| error.to_string())?;
            Ok(Denied::Key(key.id()))
        }
        _ => Err(format!(
            "`{text}` is none of sha256:HEX, sha512:HEX, ed25519:HEX, a .pub file or a purl"
        )),
    }
}

fn source_location(source: Source<'_>, place: &str) -> String {
    if place.contains("://") {
        place.to_owned()
    } else {
        beside(source, place).to_string_lossy().into_owned()
    }
}

/// Always a full path, so that a policy can name neither the working directory nor `env://`.
fn beside(source: Source<'_>, file: &str) -> PathBuf {
    let path = source.path.parent().unwrap_or(source.path).join(file);
    path::absolute(&path).unwrap_or(path)
}

//! A server named by one word: a URL, a purl, a package file, a script or an npm package.

use percent_encoding::percent_decode_str;

use crate::{
    error::{Error, Result},
    process::words::Flag,
    spec::{Container, Ecosystem, Form, Reference, Request},
};

pub(crate) fn parse(target: &str) -> Result<Form> {
    let lowercase = target.to_ascii_lowercase();
    let is_path = target.starts_with(['.', '/', '\\']) || target.get(1..3) == Some(":\\");
    if lowercase.starts_with("http://") || lowercase.starts_with("https://") {
        Ok(Form::Endpoint(target.to_owned()))
    } else if let Some(purl) = target.strip_prefix("pkg:") {
        read_purl(&percent_decode_str(purl).decode_utf8_lossy())
    } else if lowercase.ends_with(".mcpb") {
        Ok(Form::Bundle(target.to_owned()))
    } else if lowercase.ends_with(".whl") {
        closure(Ecosystem::Pypi, target)
    } else if is_path && !Ecosystem::Npm.is_package_file(target) {
        Ok(Form::Target(target.to_owned()))
    } else {
        closure(Ecosystem::Npm, target)
    }
}

fn closure(ecosystem: Ecosystem, spec: &str) -> Result<Form> {
    let mut request = Request::new(ecosystem, "");
    request.add_root(spec)?;
    Ok(Form::Closure(request))
}

fn read_purl(purl: &str) -> Result<Form> {
    match purl.split_once('/').filter(|_| !purl.contains(['?', '#'])) {
        Some(("npm", spec)) if !Ecosystem::Npm.is_package_file(spec) => {
            closure(Ecosystem::Npm, spec)
        }
        Some(("pypi", spec)) if !spec.ends_with(".whl") => closure(Ecosystem::Pypi, spec),
        Some(("docker", image)) => {
            let tagged =
                if image.contains("@sha256:") { image.into() } else { image.replace('@', ":") };
            let flags = ["-i", "--rm"].map(|name| Flag { name: name.into(), value: None }).into();
            let image = Reference::parse(&tagged)?;
            Ok(Form::Container(Container { engine: "docker".into(), flags, image }))
        }
        _ => Err(Error::unbound(
            "this purl names nothing that can be launched",
            "use pkg:npm/NAME, pkg:pypi/NAME or pkg:docker/NAME, with an optional @VERSION and no qualifiers",
        )),
    }
}

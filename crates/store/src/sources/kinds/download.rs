//! One file of receipts at a URL, such as a release's asset.

use std::{fmt, sync::Arc};

use url::Url;

use crate::sources::{
    http::{self, Http},
    intake::Failure,
    source::{FILE_ENDINGS, Request, Source},
};

#[derive(Debug)]
struct Download(Url);

pub(super) fn recognise(text: &str) -> Option<Arc<dyn Source>> {
    let is_file = |url: &Url| {
        url.query().is_some() || FILE_ENDINGS.iter().any(|ending| url.path().ends_with(ending))
    };
    Some(Arc::new(Download(http::web_url(text).filter(is_file)?)))
}

impl Source for Download {
    fn id(&self) -> String {
        self.0.to_string()
    }

    fn ask(&self, request: Request<'_>) -> Result<(), Failure> {
        request.intake.take_download(&Http::new()?.get(&self.0, None, request.deadline)?)
    }
}

impl fmt::Display for Download {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        http::without_secrets(&self.0).fmt(f)
    }
}

//! A problem, shown as a page.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

use super::layout;
use crate::problem::Problem;

pub(super) type PageResult = Result<Markup, ErrorPage>;

pub(super) struct ErrorPage(Problem);

impl<T: Into<Problem>> From<T> for ErrorPage {
    fn from(problem: T) -> Self {
        Self(problem.into())
    }
}

pub(super) fn not_found(detail: &str) -> ErrorPage {
    Problem::new(StatusCode::NOT_FOUND, detail).into()
}

impl IntoResponse for ErrorPage {
    fn into_response(self) -> Response {
        let Problem { status, detail, .. } = self.0;
        let title = status.canonical_reason().unwrap_or("Error");
        let body = html! {
            h1 { (title) }
            p.lead { (detail) }
            p { a href="./" { "Back to the overview" } }
        };
        (status, layout::page(title, "", body)).into_response()
    }
}

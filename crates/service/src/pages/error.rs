//! A problem, shown as a page.

use axum::{
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};

use super::layout;
use crate::problem::{Detail, Problem};

/// Levels of a mistyped path from which the links still lead home.
const DEEPEST: usize = 16;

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
        as_page(self.0.into_response(), "./")
    }
}

/// Shows a browser a page wherever a program would get problem+json.
pub(crate) async fn for_browsers(request: Request, next: Next) -> Response {
    let accepted = request.headers().get(header::ACCEPT).and_then(|value| value.to_str().ok());
    let is_browser = accepted.is_some_and(|types| types.contains("text/html"));
    let root = format!(
        "./{}",
        "../".repeat(request.uri().path().matches('/').count().saturating_sub(1).min(DEEPEST))
    );
    let response = next.run(request).await;
    if is_browser { as_page(response, &root) } else { response }
}

/// Keeps the status and the headers, which may ask for a password or say when to try again.
fn as_page(mut response: Response, root: &str) -> Response {
    let Some(Detail(detail)) = response.extensions_mut().remove() else { return response };
    let title = response.status().canonical_reason().unwrap_or("Error");
    let body = html! {
        h1 { (title) }
        p.lead { (detail) }
        p { a href=(root) { "Back to the overview" } }
    };
    response.headers_mut().remove(header::CONTENT_LENGTH);
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("text/html; charset=utf-8"));
    response.map(|_| layout::page_under(root, title, "", body).into_string().into())
}

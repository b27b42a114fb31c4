//! What the text of an error is about.

use crate::contract::ErrorMark;

const AUTH_CODES: [&str; 2] = ["401", "403"];
const AUTH_WORDS: [&str; 4] = ["unauthorized", "unauthorised", "forbidden", "insufficient_scope"];
const PASSING_CODES: [&str; 5] = ["429", "500", "502", "503", "504"];
const PASSING_WORDS: [&str; 5] = ["rate limit", "temporar", "unavailable", "timeout", "timed out"];
const PERMISSION_WORDS: [&str; 4] =
    ["eacces", "eperm", "permission denied", "operation not permitted"];

/// How the C library, Node, Python, Go, Java, .NET, browsers and common HTTP clients say it.
const UNREACHABLE_WORDS: &[&str] = &[
    "enotfound",
    "eai_again",
    "econnrefused",
    "enetunreach",
    "ehostunreach",
    "connect etimedout",
    "getaddrinfo",
    "name resolution",
    "nameresolutionerror",
    "name or service not known",
    "nodename nor servname",
    "no address associated with hostname",
    "could not resolve host",
    "no such host",
    "dns error",
    "unknownhostexception",
    "network is unreachable",
    "no route to host",
    "connection refused",
    "actively refused",
    "dial tcp",
    "fetch failed",
    "network error",
    "networkerror",
    "connection error",
    "connectionerror",
    "connecterror",
    "connectexception",
    "connecttimeout",
    "connect timeout",
    "connection timed out",
    "connection attempts failed",
    "failed to establish a new connection",
    "failed to connect",
    "unable to connect",
    "could not connect",
    "cannot connect",
    "can't connect",
    "could not reach",
    "unable to reach",
    "connection issue",
    "error sending request",
    "err_name_not_resolved",
    "err_internet_disconnected",
    "err_connection_refused",
];

/// The words by which `error` says that a host could not be reached.
pub(crate) fn sign_of_unreachable(error: &str) -> Option<&'static str> {
    let error = error.to_lowercase();
    // `ModuleNotFoundError` holds the letters of ENOTFOUND.
    let starts_word = |at: usize| !error[..at].ends_with(|c: char| c.is_ascii_alphabetic());
    let is_there = |words: &&str| {
        error.match_indices(*words).any(|(at, _)| *words != "enotfound" || starts_word(at))
    };
    UNREACHABLE_WORDS.iter().copied().find(is_there)
}

pub(crate) fn is_about_authorisation(error: &str) -> bool {
    mentions(error, &AUTH_CODES, &AUTH_WORDS)
}

/// Whether the operating system refused the server something.
pub(crate) fn is_about_permissions(error: &str) -> bool {
    mentions(error, &[], &PERMISSION_WORDS)
}

/// Whether a server could not listen, because another process has its port.
pub(crate) fn is_about_taken_port(error: &str) -> bool {
    mentions(
        error,
        &[],
        &[
            "eaddrinuse",
            "address already in use",
            "address in use",
            "only one usage of each socket address",
        ],
    )
}

pub(crate) fn is_worth_retrying(error: &str, marks: Option<&[ErrorMark]>) -> bool {
    match marks.filter(|marks| !marks.is_empty()) {
        Some(marks) => has_any(error, marks),
        None => mentions(error, &PASSING_CODES, &PASSING_WORDS),
    }
}

/// Case is ignored.
pub(crate) fn has_any(error: &str, marks: &[ErrorMark]) -> bool {
    !marks.is_empty() && {
        let error = error.to_lowercase();
        marks.iter().any(|mark| holds(&error, &mark.to_string().to_lowercase()))
    }
}

/// Whether `mark` occurs in `error`; a number must occur whole.
pub(crate) fn holds(error: &str, mark: &str) -> bool {
    if mark.parse::<i64>().is_err() {
        return error.contains(mark);
    }
    error.match_indices(mark).any(|(at, _)| {
        !continues(error[..at].chars().rev()) && !continues(error[at + mark.len()..].chars())
    })
}

/// `14032`, `a401f`, `1.401` and `2,401` hold no code.
fn continues(mut beside: impl Iterator<Item = char>) -> bool {
    match beside.next() {
        Some('.' | ',') => beside.next().is_some_and(|c| c.is_ascii_digit()),
        next => next.is_some_and(|c| c.is_ascii_alphanumeric()),
    }
}

fn mentions(error: &str, codes: &[&str], words: &[&str]) -> bool {
    let error = error.to_lowercase();
    codes.iter().chain(words).any(|mark| holds(&error, mark))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_missing_file_is_no_unreachable_host() {
        assert_eq!(sign_of_unreachable("getaddrinfo ENOTFOUND a.invalid"), Some("enotfound"));
        assert_eq!(sign_of_unreachable("ModuleNotFoundError, FileNotFoundError"), None);
    }

    #[test]
    fn only_whole_codes_count() {
        for error in ["HTTP 401", "403.", "{\"status\":401,\"a\":1}", "HTTP_403", "Forbidden"] {
            assert!(is_about_authorisation(error), "{error}");
        }
        for error in ["row 14032", "row 4011", "id a401f", "took 1.403 s", "2,401 rows", "401.5"] {
            assert!(!is_about_authorisation(error), "{error}");
        }
        assert!(has_any("MCP error -32602: no", &[ErrorMark::Code(-32602)]));
        assert!(!is_worth_retrying("no order 15003", None));
    }
}

//! The clients against a server on loopback.

#![allow(clippy::unwrap_used)]

use std::{
    io::{BufRead as _, BufReader, Write as _},
    net::TcpListener,
    thread,
};

use super::*;

/// `/hop/N` is N redirects away from its answer. Every answer is `12345`.
fn server() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            let path = request[0].split(' ').nth(1).unwrap();
            let head = match (path, path.strip_prefix("/hop/").map(str::parse::<u8>)) {
                (_, Some(Ok(left @ 1..))) => format!("302 Found\r\nLocation: /hop/{}", left - 1),
                ("/sized", _) => "200 OK\r\nContent-Length: 5".into(),
                ("/cut", _) => "200 OK\r\nContent-Length: 6".into(),
                _ => "200 OK".into(),
            };
            let answer = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n12345");
            let _ = stream.write_all(answer.as_bytes());
        }
    });
    address
}

#[test]
fn redirects_are_followed_only_as_far_as_chosen() {
    let address = server();
    let status = |redirects, hops: u8| {
        let client = ClientBuilder::new(redirects).no_proxy().build_blocking().unwrap();
        Some(client.get(format!("{address}/hop/{hops}")).send().ok()?.status().as_u16())
    };
    assert_eq!(status(Redirects::Never, 1), Some(302));
    assert_eq!([10, 11].map(|hops| status(Redirects::Anywhere, hops)), [Some(200), None]);
    let always = Redirects::If(|_, _| true);
    assert_eq!([10, 11].map(|hops| status(always, hops)), [Some(200), Some(302)]);
    let from_two = Redirects::If(|first, _| first.path() == "/hop/2");
    assert_eq!([2, 3].map(|hops| status(from_two, hops)), [Some(200), Some(302)]);
}

#[test]
fn a_body_is_whole_or_refused() {
    fn outcome<E>(read: Result<Vec<u8>, BodyError<E>>) -> String {
        match read {
            Ok(body) => String::from_utf8(body).unwrap(),
            Err(BodyError::TooLarge { .. }) => "too large".into(),
            Err(BodyError::CutShort(_)) => "cut short".into(),
        }
    }
    let (address, builder) = (server(), ClientBuilder::new(Redirects::Never).no_proxy());
    let (client, blocking) = (builder.build().unwrap(), builder.build_blocking().unwrap());
    let runtime = tokio::runtime::Runtime::new().unwrap();
    for (path, limit, expected) in [
        ("sized", 5, "12345"),
        ("sized", 4, "too large"),
        ("unsized", 5, "12345"),
        ("unsized", 4, "too large"),
        ("cut", 6, "cut short"),
    ] {
        let url = format!("{address}/{path}");
        let read = read_body_blocking(blocking.get(&url).send().unwrap(), limit);
        assert_eq!(outcome(read), expected, "{path}");
        let read = async { read_body(client.get(&url).send().await.unwrap(), limit).await };
        assert_eq!(outcome(runtime.block_on(read)), expected, "{path}");
    }
}

//! A plain HTTP client, for servers that a test has started.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use serde_json::Value;

use crate::{PATIENCE, Process, wait_for};

/// Each request has a connection of its own.
#[derive(Clone)]
pub struct Http {
    /// As `host:port`.
    pub address: String,
    headers: Vec<(String, String)>,
}

impl Http {
    /// For the server at `host:port`.
    pub fn new(address: impl ToString) -> Self {
        Self { address: address.to_string(), headers: Vec::new() }.with("Host", &address.to_string())
    }

    /// For the port that an application's log names, on loopback.
    pub fn of(process: &Process) -> Self {
        let address = process.logged_after("serving http://");
        Self::new(format!("127.0.0.1:{}", address.trim_end_matches('/').rsplit(':').next().unwrap()))
    }

    /// The same client, with a header set.
    #[must_use]
    pub fn with(&self, name: &str, value: &str) -> Self {
        let others = self.headers.iter().filter(|header| header.0 != name).cloned();
        Self { address: self.address.clone(), headers: others.chain([(name.into(), value.into())]).collect() }
    }

    /// The status and the body.
    pub fn get(&self, path: &str) -> (u16, String) {
        self.send("GET", path, "")
    }

    /// The body of an answer that must be a success.
    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        parse(path, self.get(path))
    }

    /// Like [`json`](Self::json), and asks again for as long as the answer is "unavailable".
    #[track_caller]
    pub fn settled(&self, path: &str) -> Value {
        parse(path, wait_for(path, || Some(self.get(path)).filter(|answer| answer.0 != 503)))
    }

    /// Any request whose answer has a `Content-Length`.
    pub fn send(&self, method: &str, path: &str, body: &str) -> (u16, String) {
        let mut connection = TcpStream::connect(&self.address).unwrap();
        connection.set_read_timeout(Some(PATIENCE)).unwrap();
        let headers =
            self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect::<Vec<_>>().concat();
        let request = format!("{method} {path} HTTP/1.1\r\n{headers}Content-Length: {}\r\n\r\n{body}", body.len());
        connection.write_all(request.as_bytes()).unwrap();
        let mut answer = BufReader::new(connection);
        let head: Vec<_> = (&mut answer).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length =
            head.iter().find_map(|line| line.to_lowercase().strip_prefix("content-length:")?.trim().parse().ok());
        let mut body = vec![0; length.unwrap()];
        answer.read_exact(&mut body).unwrap();
        (head[0].split(' ').nth(1).unwrap().parse().unwrap(), String::from_utf8(body).unwrap())
    }
}

#[track_caller]
fn parse(path: &str, (status, body): (u16, String)) -> Value {
    assert_eq!(status, 200, "{path} gave {body}");
    serde_json::from_str(&body).unwrap()
}

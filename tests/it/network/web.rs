//! Both ends of HTTP/1.1 on a bare socket, so that a test decides every byte and when it goes.

use std::io::{self, Read, Write};

use ureq::http::{HeaderMap, HeaderName};

use crate::client::Reply;

/// Each of `headers` ends with CRLF.
pub fn request(headers: &str, body: impl AsRef<[u8]>) -> Vec<u8> {
    let length = body.as_ref().len();
    let head = format!("POST /logs HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n{headers}\r\n");
    [head.as_bytes(), body.as_ref()].concat()
}

#[track_caller]
pub fn post(stream: &mut (impl Read + Write), headers: &str, body: impl AsRef<[u8]>) -> Reply {
    stream.write_all(&request(headers, body)).unwrap();
    reply(stream)
}

#[track_caller]
pub fn reply(stream: &mut impl Read) -> Reply {
    let Message { start, headers, body } = read(stream).unwrap();
    Reply { status: start[9..12].parse().unwrap(), headers, text: String::from_utf8(body).unwrap() }
}

pub fn answer(stream: &mut impl Write, status: u16, headers: &str) {
    stream.write_all(format!("HTTP/1.1 {status} \r\nContent-Length: 0\r\n{headers}\r\n").as_bytes()).unwrap();
}

/// Takes a request, and answers it.
#[track_caller]
pub fn serve(stream: &mut (impl Read + Write), status: u16) -> Message {
    let request = read(stream).unwrap();
    answer(stream, status, "");
    request
}

#[derive(Debug, PartialEq)]
pub struct Message {
    pub start: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Message {
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).unwrap()
    }
}

pub fn read(stream: &mut impl Read) -> io::Result<Message> {
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        let mut byte = [0];
        stream.read_exact(&mut byte)?;
        head.push(byte[0].into());
    }
    let (start, fields) = head.split_once("\r\n").unwrap();
    let fields = fields.lines().filter_map(|line| line.split_once(": "));
    let headers: HeaderMap =
        fields.map(|(name, value)| (name.parse::<HeaderName>().unwrap(), value.parse().unwrap())).collect();
    let length = headers.get("content-length").map_or(0, |value| value.to_str().unwrap().parse().unwrap());
    let mut body = vec![0; length];
    stream.read_exact(&mut body)?;
    Ok(Message { start: start.to_owned(), headers, body })
}
